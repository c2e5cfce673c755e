//! The client's buffers, through `fs/*`.

use agent_client_protocol_schema::v1 as acp;
use futures_util::future::BoxFuture;
use serde::de::IgnoredAny;

use crate::host::Location;
use crate::host::editor::{Buffer, Editor, Written};
use crate::rpc::{PATIENCE_FOR_FILES, Peer, Unanswered};
use crate::session::SessionId;

pub struct Files {
    pub peer: Peer,
    pub offered: acp::FileSystemCapabilities,
}

impl Editor for Files {
    fn read<'a>(&'a self, session: &'a SessionId, file: &'a Location) -> BoxFuture<'a, Option<Buffer>> {
        Box::pin(async move {
            let path = file.path.to_str().filter(|_| self.offered.read_text_file)?;
            let request = acp::ReadTextFileRequest::new(session.to_string(), path);
            let read: acp::ReadTextFileResponse =
                self.peer.ask_within(PATIENCE_FOR_FILES / 2, "fs/read_text_file", request).await.ok()?;
            Some(Buffer { text: read.content.into(), version: None, synced: None, is_unmodified: false })
        })
    }

    /// The protocol has no versions, so it is for the caller to read `base` just before.
    fn write<'a>(
        &'a self,
        session: &'a SessionId,
        file: &'a Location,
        _base: Option<&'a Buffer>,
        text: &'a str,
    ) -> BoxFuture<'a, Written> {
        Box::pin(async move {
            let Some(path) = file.path.to_str().filter(|_| self.offered.write_text_file) else {
                return Written::Declined;
            };
            let request = acp::WriteTextFileRequest::new(session.to_string(), path, text);
            match self.peer.ask_within(PATIENCE_FOR_FILES, "fs/write_text_file", request).await {
                Ok(IgnoredAny) => Written::Done,
                Err(Unanswered::Error(_)) => Written::Declined,
                Err(Unanswered::Silence) => Written::Unknown,
            }
        })
    }
}

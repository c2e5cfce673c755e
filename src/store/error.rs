use std::io::ErrorKind;

use rusqlite::ErrorCode;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error(transparent)]
    Sqlite(#[from] rusqlite::Error),
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("a record is damaged: {0}")]
    Json(#[from] serde_json::Error),
    #[error("it was written by a newer Sculler (format {0}); upgrade Sculler to use it")]
    NewerFormat(u32),
    #[error("it is damaged")]
    Damaged,
    #[error("it is read-only")]
    ReadOnly,
    #[error("another process has held it for too long")]
    Held,
    #[error("it has been replaced")]
    Moved,
    #[error("this session is no longer in it")]
    SessionGone,
}

impl StoreError {
    pub(super) fn is_damage(&self) -> bool {
        matches!(self, StoreError::Damaged)
            || matches!(self.code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
    }

    pub(super) fn is_read_only(&self) -> bool {
        match self {
            StoreError::ReadOnly => true,
            StoreError::Io(error) => {
                matches!(error.kind(), ErrorKind::PermissionDenied | ErrorKind::ReadOnlyFilesystem)
            }
            _ => self.code() == Some(ErrorCode::ReadOnly),
        }
    }

    fn code(&self) -> Option<ErrorCode> {
        if let StoreError::Sqlite(error) = self { error.sqlite_error_code() } else { None }
    }
}

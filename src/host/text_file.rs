//! A file as text, and edits to that text that leave every other byte alone.

use std::fs::{File, Metadata};
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

use super::Stamp;

const SAMPLE_BYTES: u64 = 1024 * 1024;

pub struct TextFile {
    pub text: String,
    bytes: Arc<Vec<u8>>,
    /// Whether some bytes are not valid in the encoding, and read as U+FFFD.
    is_lossy: bool,
    encoding: &'static Encoding,
    bom_length: usize,
}

/// Replaces a range of the text.
#[derive(Clone, Debug)]
pub struct Splice {
    pub range: Range<usize>,
    pub text: String,
}

impl TextFile {
    pub fn decode(bytes: Arc<Vec<u8>>) -> io::Result<TextFile> {
        let (encoding, bom_length) = encoding_of(&bytes, true)?;
        let (text, is_lossy) = encoding.decode_without_bom_handling(&bytes[bom_length..]);
        Ok(TextFile { text: text.into_owned(), is_lossy, bytes, encoding, bom_length })
    }

    /// Whether a file that starts with `bytes` is binary: it has a NUL in its first 8 KiB and no byte order mark.
    pub fn is_binary(bytes: &[u8]) -> bool {
        memchr::memchr(0, &bytes[..bytes.len().min(8192)]).is_some() && Encoding::for_bom(bytes).is_none()
    }

    pub fn has_bom(&self) -> bool {
        self.bom_length > 0
    }

    /// The byte by which lines are numbered. That is LF, as in other programs, unless CR alone divides the text.
    pub fn line_break(text: &[u8]) -> u8 {
        let sample = text[..text.len().min(SAMPLE_BYTES as usize)].trim_ascii_end();
        let is_only_returns = !sample.contains(&b'\n') && (sample.contains(&b'\r') || text.ends_with(b"\r"));
        if is_only_returns { b'\r' } else { b'\n' }
    }

    /// The new text and the new bytes. `splices` are in order and do not overlap.
    pub fn spliced(&self, splices: &[Splice]) -> io::Result<(String, Vec<u8>)> {
        if self.is_lossy && splices.iter().any(|splice| splice.text.contains(char::REPLACEMENT_CHARACTER)) {
            return Err(io::Error::other(
                "U+FFFD stands for bytes that are not valid text here; change only what lies around it",
            ));
        }
        let (mut text, mut bytes) = (String::new(), Vec::new());
        let (mut text_at, mut bytes_at) = (0, 0);
        let mut byte_offset = self.byte_offsets();
        for splice in splices {
            text += self.text.get(text_at..splice.range.start).unwrap_or_default();
            text += &splice.text;
            bytes.extend(&self.bytes[bytes_at..byte_offset(splice.range.start)]);
            bytes.extend(self.encode(&splice.text));
            (text_at, bytes_at) = (splice.range.end, byte_offset(splice.range.end));
        }
        text += self.text.get(text_at..).unwrap_or_default();
        bytes.extend(&self.bytes[bytes_at..]);
        if self.encoding.decode_without_bom_handling(&bytes[self.bom_length..]).0 != text {
            let name = self.encoding.name();
            return Err(io::Error::other(format!("the file is in {name}, which cannot hold the new text")));
        }
        Ok((text, bytes))
    }

    /// Maps rising offsets in the text to offsets in the bytes.
    fn byte_offsets(&self) -> impl FnMut(usize) -> usize {
        let is_verbatim = self.text.as_bytes() == &self.bytes[self.bom_length..];
        let mut decoder = self.encoding.new_decoder_without_bom_handling();
        let (mut read, mut written) = (self.bom_length, 0);
        move |offset| {
            if is_verbatim {
                return self.bom_length + offset;
            }
            while written < offset && read < self.bytes.len() {
                written += decoder.decode_to_utf8(&self.bytes[read..=read], &mut [0; 16], false).2;
                read += 1;
            }
            // A broken sequence is only known by the ASCII byte after it, which came out with it.
            read.saturating_sub(written.saturating_sub(offset))
        }
    }

    fn encode(&self, text: &str) -> Vec<u8> {
        // encoding_rs decodes UTF-16 and does not encode it.
        match self.encoding {
            encoding if encoding == UTF_16LE => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            encoding if encoding == UTF_16BE => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            encoding => encoding.encode(text).0.into_owned(),
        }
    }
}

/// Opens a regular file. A FIFO or a device is refused without waiting on it.
pub fn open_regular(path: &Path) -> io::Result<(File, Stamp)> {
    let regular = |metadata: Metadata| match metadata.file_type() {
        kind if kind.is_file() => Ok(Stamp::from(&metadata)),
        kind if kind.is_dir() => Err(io::Error::other("it is a folder")),
        _ => Err(io::Error::other("it is not a regular file")),
    };
    // Merely opening a device can act on it, and opening a FIFO wakes its writer.
    regular(path.metadata()?)?;
    let file = super::disk::open_without_waiting(path)?;
    let stamp = regular(file.metadata()?)?;
    Ok((file, stamp))
}

/// The file as UTF-8, in bounded memory however large it is, and the byte by which its lines are numbered.
pub fn stream_text(mut file: impl Read) -> io::Result<(impl BufRead, u8)> {
    let mut sample = Vec::new();
    let is_whole = (file.by_ref().take(SAMPLE_BYTES).read_to_end(&mut sample)? as u64) < SAMPLE_BYTES;
    let (encoding, _) = encoding_of(&sample, is_whole)?;
    let line_break = TextFile::line_break(encoding.decode(&sample).0.as_bytes());
    let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    let decoded = decoder.encoding(Some(encoding)).build(Cursor::new(sample).chain(file));
    Ok((BufReader::with_capacity(64 * 1024, decoded), line_break))
}

/// The encoding, and the length of its byte order mark.
fn encoding_of(bytes: &[u8], is_whole: bool) -> io::Result<(&'static Encoding, usize)> {
    if let Some(marked) = Encoding::for_bom(bytes) {
        return Ok(marked);
    }
    if TextFile::is_binary(bytes) {
        return Err(io::Error::other("it is a binary file"));
    }
    // The detector would say the same of valid UTF-8, a hundred times more slowly.
    let valid = Encoding::utf8_valid_up_to(bytes);
    if valid == bytes.len() {
        return Ok((UTF_8, 0));
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    let sample = &bytes[..bytes.len().min(valid + SAMPLE_BYTES as usize)];
    detector.feed(sample, is_whole && sample.len() == bytes.len());
    Ok((detector.guess(None, Utf8Detection::Allow), 0))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn replace(bytes: &[u8], old: &str, new: &str) -> io::Result<Vec<u8>> {
        let file = TextFile::decode(bytes.to_vec().into())?;
        let start = file.text.find(old).unwrap();
        Ok(file.spliced(&[Splice { range: start..start + old.len(), text: new.into() }])?.1)
    }

    #[test]
    fn bytes_outside_a_splice_stay() {
        let cases: &[(&[u8], &[u8])] = &[
            (b"caf\xe9 old d\xe9j\xe0", b"caf\xe9 newer d\xe9j\xe0"),
            (b"\xef\xbb\xbfold", b"\xef\xbb\xbfnewer"),
            (b"\xef\xbb\xbf\xe9old\xff", b"\xef\xbb\xbf\xe9newer\xff"),
            (b"\xff\xfe\xe9\0o\0l\0d\0!\0", b"\xff\xfe\xe9\0n\0e\0w\0e\0r\0!\0"),
            (
                b"\x93\xfa\x96\x7b\x8c\xea\x82\xc5\x82\xb7old\x87\x90",
                b"\x93\xfa\x96\x7b\x8c\xea\x82\xc5\x82\xb7newer\x87\x90",
            ),
        ];
        for (before, after) in cases {
            assert_eq!(replace(before, "old", "newer").unwrap(), *after);
        }
    }

    #[test]
    fn text_that_the_encoding_cannot_hold_is_refused() {
        let error = replace(b"caf\xe9 old d\xe9j\xe0", "old", "😀").unwrap_err();
        assert!(error.to_string().contains("cannot hold"), "{error}");
    }
}

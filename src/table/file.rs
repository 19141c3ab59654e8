//! One input file, on disk or built into the binary.

use std::fs::{self, File};
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use parquet::errors::{ParquetError, Result as ParquetResult};
use parquet::file::reader::{ChunkReader, Length};

/// A small text file such as a scenario: UTF-8, or UTF-16 with a byte order mark.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = fs::read(path).with_context(|| unreadable(path))?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    ensure!(!is_malformed, "{}: it is not UTF-8 text", unreadable(path));
    Ok(text.into_owned())
}

/// The context of any error in reading `path`.
pub fn unreadable(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

/// Opened anew for each read, so that threads share no cursor and a folder of any size holds no
/// file handles.
#[derive(Clone)]
pub struct DataFile {
    pub path: PathBuf,
    pub bytes: u64,
    pub embedded: Option<&'static [u8]>,
}

impl DataFile {
    pub fn read_from(&self, offset: u64) -> io::Result<Box<dyn Read>> {
        if let Some(contents) = self.embedded {
            return Ok(Box::new(contents.get(offset as usize..).unwrap_or_default()));
        }
        let mut file = File::open(&self.path)?;
        file.seek(SeekFrom::Start(offset))?;
        Ok(Box::new(file))
    }

    pub fn starts_with(&self, magic: &[u8]) -> io::Result<bool> {
        let mut start = Vec::new();
        self.read_from(0)?.take(magic.len() as u64).read_to_end(&mut start)?;
        Ok(start == magic)
    }
}

impl Length for DataFile {
    fn len(&self) -> u64 {
        self.bytes
    }
}

impl ChunkReader for DataFile {
    type T = BufReader<Box<dyn Read>>;

    /// Only page headers are read this way, and they are small.
    fn get_read(&self, start: u64) -> ParquetResult<Self::T> {
        Ok(BufReader::with_capacity(512, self.read_from(start)?))
    }

    fn get_bytes(&self, start: u64, length: usize) -> ParquetResult<Bytes> {
        if start.saturating_add(length as u64) > self.bytes {
            return Err(ParquetError::EOF("the file is cut short".into()));
        }
        let mut bytes = vec![0; length];
        self.read_from(start)?.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}

//! Copying the command's own file, and finding the archive at the end of such a copy.

use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

use object::NativeEndian;
use object::elf::FileHeader64;
use object::read::elf::{FileHeader, ProgramHeader};
use tempfile::NamedTempFile;

use super::{Archive, Outcome, failure};

const OWN_FILE: &str = "/proc/self/exe";

/// A copy has the offset of its archive in the place of the zeros. It finds them by the bytes before, which are nowhere else.
static MARK: [u8; 24] = *b"\x89archive offset:\0\0\0\0\0\0\0\0";
const OFFSET_IN_MARK: usize = 16;

fn mark() -> [u8; 24] {
    // SAFETY: it is a static. The compiler must not take it for what the source says.
    unsafe { (&raw const MARK).read_volatile() }
}

fn map_own_file() -> Outcome<&'static [u8]> {
    // SAFETY: the system lets no one write to the file of a program that is running.
    let map = File::open(OWN_FILE).and_then(|file| unsafe { memmap2::Mmap::map(&file) });
    Ok(Box::leak(Box::new(map.map_err(|error| failure("read", OWN_FILE.as_ref(), &error))?)))
}

/// None in the command itself.
pub fn own_archive() -> Option<Outcome<Archive>> {
    let offset = usize::from_le_bytes(*mark().last_chunk()?);
    (offset != 0).then(|| Archive::read(map_own_file()?.get(offset..).unwrap_or_default()))
}

/// The part of the command's file that the system loads. Its symbols and debug information come after that.
fn loaded_part(file: &[u8]) -> Option<Vec<u8>> {
    let segments = FileHeader64::<NativeEndian>::parse(file).ok()?.program_headers(NativeEndian, file).ok()?;
    let end =
        segments.iter().map(|segment| segment.file_range(NativeEndian)).map(|(start, size)| start + size).max()?;
    let mut copy = file.get(..end as usize)?.to_vec();
    let (header, _) = object::pod::from_bytes_mut::<FileHeader64<NativeEndian>>(&mut copy).ok()?;
    (header.e_shoff, header.e_shnum, header.e_shstrndx) = Default::default();
    let offset = memchr::memmem::find(&copy, &mark())? + OFFSET_IN_MARK;
    copy[offset..][..8].copy_from_slice(&end.to_le_bytes());
    Some(copy)
}

/// Writes the bundle under another name beside `path`. Renaming it then takes the place even of one that is running.
pub fn stage(path: &Path, archive: &[u8]) -> Outcome<NamedTempFile> {
    let command = loaded_part(map_own_file()?).ok_or("cannot copy the command: its file has been packed or changed")?;
    let create = || {
        let (path, mut options) = (std::path::absolute(path)?, File::options());
        let open = |path: &Path| options.write(true).create_new(true).mode(0o777).open(path);
        let mut file = tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), open)?;
        [&command, archive].into_iter().try_for_each(|part| file.as_file_mut().write_all(part)).map(|()| file)
    };
    create().map_err(|error| failure("write", path, &error))
}

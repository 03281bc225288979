//! Workbooks and Word files. Most are zip archives of XML parts.

mod excel;
mod ods;
mod sheet;
mod word;

use std::io::{BufReader, Cursor};

use quick_xml::{
    Reader, XmlVersion,
    escape::unescape,
    events::{BytesStart, Event},
};
pub(super) use sheet::Sheet;
use zip::ZipArchive;

type Archive<'a> = ZipArchive<Cursor<&'a [u8]>>;

/// Adds a sheet to the text, given its name and whether it is hidden.
type Layout = fn(Sheet, &str, bool, &mut String);

pub(super) fn text(bytes: &[u8], layout: Layout) -> Result<String, String> {
    const ODS: &[u8] = b"application/vnd.oasis.opendocument.spreadsheet";
    match ZipArchive::new(Cursor::new(bytes)) {
        // An OpenDocument file starts with its type, uncompressed.
        Ok(mut archive) if bytes.windows(ODS.len()).take(100).any(|start| start == ODS) => {
            ods::text(&mut archive, layout)
        }
        Ok(mut archive) if !parts(&archive, "word/document").is_empty() => word::text(&mut archive),
        archive => excel::text(bytes, archive.ok(), layout),
    }
}

/// The XML parts whose names start so.
fn parts(archive: &Archive<'_>, start: &str) -> Vec<String> {
    let names = archive.file_names().flatten().filter(|name| name.starts_with(start) && name.ends_with(".xml"));
    names.map(String::from).collect()
}

/// Elements and attributes go by their names without a prefix.
enum Node<'a> {
    Open(&'a str, &'a BytesStart<'a>),
    Close(&'a str),
    Text(&'a str),
}

fn walk(archive: &mut Archive<'_>, part: &str, mut visit: impl FnMut(Node<'_>)) -> Result<(), String> {
    let damaged = |error: &dyn std::error::Error| format!("it is damaged or locked ({part}: {error}). Save it again");
    let mut reader = Reader::from_reader(BufReader::new(archive.by_name(part).map_err(|error| damaged(&error))?));
    reader.config_mut().expand_empty_elements = true;
    let mut buffer = Vec::new();
    loop {
        match reader.read_event_into(&mut buffer).map_err(|error| damaged(&error))? {
            Event::Start(element) => visit(Node::Open(element.local_name().as_ref(), &element)),
            Event::End(element) => visit(Node::Close(element.local_name().as_ref())),
            Event::Text(text) => visit(Node::Text(&text)),
            Event::CData(text) => visit(Node::Text(&text)),
            Event::GeneralRef(name) => {
                visit(Node::Text(&unescape(&format!("&{};", &*name)).map_err(|error| damaged(&error))?));
            }
            Event::Eof => return Ok(()),
            _ => {}
        }
        buffer.clear();
    }
}

fn attribute<T: std::str::FromStr>(element: &BytesStart<'_>, name: &str) -> Option<T> {
    let found = element.attributes().flatten().find(|attribute| attribute.key.local_name().as_ref() == name)?;
    found.normalized_value(XmlVersion::default()).ok()?.parse().ok()
}

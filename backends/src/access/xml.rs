//! Fields from the XML replies of AWS and Azure.

use quick_xml::events::Event;

/// The text of each element called `name`. `None` unless `xml` is sound.
pub(crate) fn xml_texts(xml: &[u8], name: &str) -> Option<Vec<String>> {
    let mut reader = quick_xml::Reader::from_str(str::from_utf8(xml).ok()?);
    let mut texts = Vec::new();
    loop {
        match reader.read_event().ok()? {
            Event::Start(element) if element.local_name().as_ref() == name => {
                let escaped = reader.read_text(element.name()).ok()?;
                texts.push(quick_xml::escape::unescape(&escaped).ok()?.into_owned());
            }
            Event::Eof => return Some(texts),
            _ => {}
        }
    }
}

/// The text of the first element called `name`, without the space around it.
pub(crate) fn xml_text(xml: &[u8], name: &str) -> Option<String> {
    Some(xml_texts(xml, name)?.first()?.trim().to_owned())
}

//! `textencodebase64` and `textdecodebase64`.
//!
//! Terraform goes by IANA's names. `encoding_rs` follows the web, which has other aliases and reads some ISO sets
//! as their Windows supersets, so names are matched here and the differences are made up for.

use encoding_rs::Encoding;

use super::{Answer, Call, Function, bad_argument, string};
use crate::diagnostic::EvalError;
use crate::value::Type;

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("textdecodebase64", &[string("source"), string("encoding")], &Type::String, decode).not_null(),
    Function::new("textencodebase64", &[string("string"), string("encoding")], &Type::String, encode).not_null(),
];

#[derive(Clone, Copy)]
enum Charset {
    /// ASCII, and these characters for the bytes from 0x80.
    Ascii(&'static str),
    /// Writes a byte order mark and big-endian units; reads either order.
    Utf16,
    Utf16In(&'static Encoding),
    /// The web's encoding, but bytes 0x80 to 0x9F are the control characters with those codes.
    WithControls(&'static Encoding),
    Web(&'static Encoding),
}

/// Names that mean the same to IANA and on the web.
const SHARED_NAMES: &str = "utf-8 \
    iso-8859-2 iso_8859-2 iso_8859-2:1987 iso-ir-101 latin2 l2 csisolatin2 \
    iso-8859-3 iso_8859-3 iso_8859-3:1988 iso-ir-109 latin3 l3 csisolatin3 \
    iso-8859-4 iso_8859-4 iso_8859-4:1988 iso-ir-110 latin4 l4 csisolatin4 \
    iso-8859-5 iso_8859-5 iso_8859-5:1988 iso-ir-144 cyrillic csisolatincyrillic \
    iso-8859-6 iso_8859-6 iso_8859-6:1987 iso-ir-127 arabic ecma-114 asmo-708 csisolatinarabic \
    iso-8859-7 iso_8859-7 iso_8859-7:1987 iso-ir-126 greek greek8 ecma-118 elot_928 csisolatingreek \
    iso-8859-8 iso_8859-8 iso_8859-8:1988 iso-ir-138 hebrew csisolatinhebrew \
    iso-8859-10 iso-ir-157 latin6 l6 csisolatin6 iso-8859-13 iso-8859-14 iso-8859-15 iso_8859-15 iso-8859-16 \
    windows-874 windows-1250 windows-1251 windows-1252 windows-1253 windows-1254 windows-1255 windows-1256 \
    windows-1257 windows-1258 koi8-r cskoi8r koi8-u ibm866 cp866 866 csibm866 macintosh mac csmacintosh \
    shift_jis ms_kanji csshiftjis euc-jp cseucpkdfmtjapanese iso-2022-jp csiso2022jp euc-kr cseuckr \
    gbk gb18030 big5 csbig5";

const IBM437: &str = "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜ¢£¥₧ƒáíóúñÑªº¿⌐¬½¼¡«»░▒▓│┤╡╢╖╕╣║╗╝╜╛┐\
    └┴┬├─┼╞╟╚╔╩╦╠═╬╧╨╤╥╙╘╒╓╫╪┘┌█▄▌▐▀αßΓπΣσµτΦΘΩδ∞φε∩≡±≥≤⌠⌡÷≈°∙·√ⁿ²■\u{a0}";
const IBM850: &str = "ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜø£Ø×ƒáíóúñÑªº¿®¬½¼¡«»░▒▓│┤ÁÂÀ©╣║╗╝¢¥┐\
    └┴┬├─┼ãÃ╚╔╩╦╠═╬¤ðÐÊËÈıÍÎÏ┘┌█▄¦Ì▀ÓßÔÒõÕµþÞÚÛÙýÝ¯´\u{ad}±‗¾¶§÷¸°¨·¹³²■\u{a0}";

const OTHER_NAMES: [(&str, Charset); 8] = [
    ("us-ascii us ansi_x3.4-1968 ansi_x3.4-1986 iso646-us iso-ir-6 ibm367 cp367 csascii", Charset::Ascii("")),
    ("ibm437 cp437 437 cspc8codepage437", Charset::Ascii(IBM437)),
    ("ibm850 cp850 850 cspc850multilingual", Charset::Ascii(IBM850)),
    ("utf-16 csutf16", Charset::Utf16),
    ("utf-16be csutf16be", Charset::Utf16In(encoding_rs::UTF_16BE)),
    ("utf-16le csutf16le", Charset::Utf16In(encoding_rs::UTF_16LE)),
    (
        "iso-8859-1 iso_8859-1 iso_8859-1:1987 iso-ir-100 latin1 l1 ibm819 cp819 csisolatin1",
        Charset::WithControls(encoding_rs::WINDOWS_1252),
    ),
    (
        "iso-8859-9 iso_8859-9 iso_8859-9:1989 iso-ir-148 latin5 l5 csisolatin5",
        Charset::WithControls(encoding_rs::WINDOWS_1254),
    ),
];

fn is_control(code: impl Into<u32>) -> bool {
    (0x80..0xA0).contains(&code.into())
}

/// The web fills a one-byte encoding's gaps with control characters, where Terraform has nothing.
fn fills_a_gap(encoding: &'static Encoding, text: &str) -> bool {
    encoding.is_single_byte() && text.chars().any(is_control)
}

impl Charset {
    fn of(call: &Call<'_, '_>) -> Result<Self, EvalError> {
        let name = call.str(1).trim();
        let is_in = |names: &str| names.split(' ').any(|known| known.eq_ignore_ascii_case(name));
        let found = match is_in(SHARED_NAMES) {
            true => Encoding::for_label(name.as_bytes()).map(Charset::Web),
            false => OTHER_NAMES.into_iter().find(|(names, _)| is_in(names)).map(|(_, charset)| charset),
        };
        found.ok_or_else(|| bad_argument(1, "It is not the IANA name of an encoding that tfwave supports."))
    }

    fn encode(self, text: &str) -> Option<Vec<u8>> {
        match self {
            Charset::Ascii(upper) => {
                let upper_byte = |c| upper.chars().position(|known| known == c).map(|index| 0x80 + index as u8);
                text.chars().map(|c| if c.is_ascii() { Some(c as u8) } else { upper_byte(c) }).collect()
            }
            Charset::Utf16 => Charset::Utf16In(encoding_rs::UTF_16BE).encode(&format!("\u{feff}{text}")),
            Charset::Utf16In(order) => {
                let bytes = if order == encoding_rs::UTF_16BE { u16::to_be_bytes } else { u16::to_le_bytes };
                Some(text.encode_utf16().flat_map(bytes).collect())
            }
            Charset::WithControls(encoding) => {
                let byte = |c: char| match is_control(c) {
                    true => u8::try_from(c).ok(),
                    false => Charset::Web(encoding).encode(&c.to_string())?.pop().filter(|&byte| !is_control(byte)),
                };
                text.chars().map(byte).collect()
            }
            Charset::Web(encoding) => {
                let (bytes, _, unmappable) = encoding.encode(text);
                (!unmappable && !fills_a_gap(encoding, text)).then(|| bytes.into_owned())
            }
        }
    }

    fn decode(self, bytes: &[u8]) -> Option<String> {
        match self {
            Charset::Ascii(upper) => {
                let upper_character = |byte| upper.chars().nth(usize::from(byte - 0x80u8));
                bytes
                    .iter()
                    .map(|&byte| if byte.is_ascii() { Some(byte.into()) } else { upper_character(byte) })
                    .collect()
            }
            Charset::Utf16 => match bytes.strip_prefix(b"\xFF\xFE") {
                Some(rest) => Charset::Web(encoding_rs::UTF_16LE).decode(rest),
                None => Charset::Web(encoding_rs::UTF_16BE).decode(bytes.strip_prefix(b"\xFE\xFF").unwrap_or(bytes)),
            },
            Charset::WithControls(encoding) => {
                let text = encoding.decode_without_bom_handling(bytes).0;
                Some(text.chars().zip(bytes).map(|(c, &byte)| if is_control(byte) { byte.into() } else { c }).collect())
            }
            Charset::Utf16In(encoding) | Charset::Web(encoding) => {
                let text = encoding.decode_without_bom_handling(bytes).0;
                (!text.contains(char::REPLACEMENT_CHARACTER) && !fills_a_gap(encoding, &text)).then(|| text.into())
            }
        }
    }
}

fn encode<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let bytes = Charset::of(call)?.encode(call.str(0));
    call.base64(&bytes.ok_or_else(|| bad_argument(0, "It has a character that the encoding lacks."))?)
}

fn decode<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let text = Charset::of(call)?.decode(&call.bytes(0)?);
    Ok(call.arena.string(&text.ok_or_else(|| bad_argument(0, "It holds bytes that mean nothing in the encoding."))?))
}

//! A buffer of JSON text.

use tfwave_core::value::json::write_string;

/// Commas are placed by looking at the last byte, so there is no nesting state to keep.
#[derive(Default)]
pub(super) struct Json {
    pub bytes: Vec<u8>,
}

impl Json {
    pub fn with_capacity(bytes: usize) -> Self {
        Self { bytes: Vec::with_capacity(bytes) }
    }

    #[inline(always)]
    pub fn raw(&mut self, text: &str) -> &mut Self {
        self.bytes.extend_from_slice(text.as_bytes());
        self
    }

    /// Appends text that is JSON already.
    #[inline(always)]
    pub fn encoded(&mut self, json: &[u8]) -> &mut Self {
        self.bytes.extend_from_slice(json);
        self
    }

    #[inline]
    pub fn string(&mut self, text: &str) -> &mut Self {
        write_string(&mut self.bytes, text);
        self
    }

    #[inline]
    pub fn integer(&mut self, number: impl itoa::Integer + TryInto<u8>) -> &mut Self {
        // Most are a version or an index.
        match number.try_into() {
            Ok(digit @ ..10) => self.encoded(&[b'0' + digit]),
            _ => self.raw(itoa::Buffer::new().format(number)),
        }
    }

    #[inline]
    pub fn bool(&mut self, value: bool) -> &mut Self {
        if value { self.raw("true") } else { self.raw("false") }
    }

    /// Starts the next member of an array or object.
    #[inline(always)]
    pub fn member(&mut self) -> &mut Self {
        if !matches!(self.bytes.last(), Some(b'{' | b'[')) {
            self.bytes.push(b',');
        }
        self
    }

    /// Starts a property whose name is part of the format, and so needs no escaping.
    #[inline(always)]
    pub fn field(&mut self, name: &'static str) -> &mut Self {
        self.member().raw("\"").raw(name).raw("\":")
    }

    /// Starts a property with any name.
    #[inline]
    pub fn key(&mut self, name: &str) -> &mut Self {
        self.member().string(name).raw(":")
    }

    /// A property that is left out when its text is missing or empty.
    #[inline(always)]
    pub fn optional_string(&mut self, name: &'static str, text: Option<&str>) -> &mut Self {
        match text {
            None | Some("") => self,
            Some(text) => self.field(name).string(text),
        }
    }

    /// A property that is left out when it is false.
    pub fn flag(&mut self, name: &'static str, is_set: bool) -> &mut Self {
        if is_set { self.field(name).raw("true") } else { self }
    }

    /// A property that holds an array, and is left out when there are no `items`.
    pub fn optional_array<T>(
        &mut self,
        name: &'static str,
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T),
    ) -> &mut Self {
        let mut items = items.into_iter().peekable();
        if items.peek().is_none() {
            return self;
        }
        self.field(name).raw("[");
        items.for_each(|item| write(self.member(), item));
        self.raw("]")
    }

    /// A property that holds an object, and is left out when there are no `entries`.
    pub fn optional_object<'k, T>(
        &mut self,
        name: &'static str,
        entries: impl IntoIterator<Item = (&'k str, T)>,
        mut write: impl FnMut(&mut Self, T),
    ) -> &mut Self {
        let mut entries = entries.into_iter().peekable();
        if entries.peek().is_none() {
            return self;
        }
        self.field(name).raw("{");
        entries.for_each(|(key, item)| write(self.key(key), item));
        self.raw("}")
    }

    /// A property that is left out when `write` makes it an empty object.
    pub fn unless_empty(&mut self, name: &'static str, write: impl FnOnce(&mut Self)) -> &mut Self {
        let before = self.bytes.len();
        let start = self.field(name).bytes.len();
        write(self);
        if self.bytes[start..] == *b"{}" {
            self.bytes.truncate(before);
        }
        self
    }
}

//! The syntax of Terraform's CLI configuration: the first version of HCL, in which names may be quoted and
//! JSON is valid too.

const MAX_DEPTH: usize = 32;

/// `name "label" { ... }` is read as `name = { label = { ... } }`. Numbers and booleans are their text.
pub(super) enum Node {
    Text(String),
    List(Vec<Node>),
    /// In source order. Names may repeat.
    Object(Vec<(String, Node)>),
}

impl Node {
    /// The members of an object, or of each object in a list, which is how JSON repeats a block.
    pub fn members(&self) -> Vec<(&str, &Node)> {
        match self {
            Node::Object(members) => members.iter().map(|(name, node)| (name.as_str(), node)).collect(),
            Node::List(items) => items.iter().flat_map(Node::members).collect(),
            Node::Text(_) => Vec::new(),
        }
    }

    pub fn get(&self, wanted: &str) -> Option<&Node> {
        self.members().into_iter().rfind(|(name, _)| *name == wanted).map(|(_, node)| node)
    }

    pub fn text(&self) -> Option<&str> {
        if let Node::Text(text) = self { Some(text) } else { None }
    }

    pub fn texts(&self) -> Option<Vec<&str>> {
        if let Node::List(items) = self { items.iter().map(Node::text).collect() } else { None }
    }
}

/// On failure, gives the line and nothing of its text, which may hold a token.
pub(super) fn parse(text: &str) -> Result<Node, usize> {
    let mut parser = Parser { rest: text.trim_start_matches('\u{feff}') };
    let document = if parser.eat('{') { parser.members(Some('}'), 0) } else { parser.members(None, 0) };
    document
        .filter(|_| parser.peek().is_none())
        .ok_or_else(|| text[..text.len() - parser.rest.len()].matches('\n').count() + 1)
}

struct Parser<'t> {
    rest: &'t str,
}

impl Parser<'_> {
    /// The next character that is neither space nor in a comment.
    fn peek(&mut self) -> Option<char> {
        loop {
            self.rest = self.rest.trim_start();
            self.rest = if self.rest.starts_with('#') || self.rest.starts_with("//") {
                self.rest.split_once('\n').map_or("", |(_, rest)| rest)
            } else if let Some((_, rest)) = self.rest.strip_prefix("/*").and_then(|rest| rest.split_once("*/")) {
                rest
            } else {
                return self.rest.chars().next();
            };
        }
    }

    fn eat(&mut self, wanted: char) -> bool {
        let is_next = self.peek() == Some(wanted);
        if is_next {
            self.rest = &self.rest[1..];
        }
        is_next
    }

    fn members(&mut self, end: Option<char>, depth: usize) -> Option<Node> {
        let mut members = Vec::new();
        while self.peek() != end {
            members.push(self.member(depth)?);
            self.eat(',');
        }
        end.map(|end| self.eat(end));
        Some(Node::Object(members))
    }

    fn member(&mut self, depth: usize) -> Option<(String, Node)> {
        let name = self.word().filter(|_| depth < MAX_DEPTH)?;
        if self.eat('=') || self.eat(':') || self.peek() == Some('{') {
            return Some((name, self.value(depth + 1)?));
        }
        Some((name, Node::Object(vec![self.member(depth + 1)?])))
    }

    fn value(&mut self, depth: usize) -> Option<Node> {
        if self.eat('{') {
            return self.members(Some('}'), depth);
        }
        if depth >= MAX_DEPTH || !self.eat('[') {
            return self.word().map(Node::Text);
        }
        let mut items = Vec::new();
        while !self.eat(']') {
            items.push(self.value(depth + 1)?);
            self.eat(',');
        }
        Some(Node::List(items))
    }

    /// A quoted string, or a bare name or number.
    fn word(&mut self) -> Option<String> {
        let (word, length) = if self.peek()? == '"' {
            let mut strings = serde_json::Deserializer::from_str(self.rest).into_iter::<String>();
            (strings.next()?.ok()?, strings.byte_offset())
        } else {
            let is_bare = |c: char| c.is_alphanumeric() || "_-.".contains(c);
            let length = self.rest.find(|c| !is_bare(c)).unwrap_or(self.rest.len());
            (self.rest[..length].to_owned(), length)
        };
        self.rest = &self.rest[length..];
        (length > 0).then_some(word)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_syntaxes_give_the_same_tree() {
        for text in [
            "\u{feff}# a\r\nhost \"h\" { /* b */ services = { \"modules.v1\" = \"x\\\"\", } } // c",
            r#"{"host": [{"h": {"services": {"modules.v1": "x\""}}}]}"#,
        ] {
            let document = parse(text).ok().unwrap();
            let found = ["host", "h", "services", "modules.v1"].into_iter().try_fold(&document, Node::get);
            assert_eq!(found.and_then(Node::text), Some("x\""));
        }
    }

    #[test]
    fn mistakes_give_their_line() {
        for (text, line) in
            [("a = 1\nb = \"x", 2), ("a {\n\n", 3), ("a = [", 1), ("{}\nb", 2), (&"a = [".repeat(9999), 1)]
        {
            assert_eq!(parse(text).err(), Some(line));
        }
        assert_eq!(parse(&format!("a = {}", "[".repeat(99_999))).err(), Some(1));
    }
}

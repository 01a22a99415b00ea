//! Rewrites a pattern in Go's syntax as one in Rust's.
//!
//! The two look alike and differ in many details: Go's `\d`, `\w`, `\s` and `\b` are ASCII, a brace that starts no
//! count is a literal, and classes have no set operators. So every construct is read by Go's rules and written
//! out in a form that has one reading.

/// A sentence for the user.
type PatternError = &'static str;

const MAX_REPEAT: u32 = 1000;
const UNCLOSED_CLASS: PatternError = "A character class lacks its closing bracket.";
const BAD_ESCAPE: PatternError = "A backslash starts an escape that RE2 syntax does not have.";
const BAD_GROUP: PatternError =
    "A group starts with \"(?\" in a way that RE2 syntax does not have, such as a lookaround.";
const BAD_COUNT: PatternError = "A repeat count is out of order, or above 1000 together with the counts around it.";

const POSIX_CLASSES: [&str; 14] = [
    "alnum", "alpha", "ascii", "blank", "cntrl", "digit", "graph", "lower", "print", "punct", "space", "upper", "word",
    "xdigit",
];

/// The pattern in Rust's syntax, and the name of each capture group, empty where it has none.
pub(super) fn translate(source: &str) -> Result<(String, Vec<String>), PatternError> {
    let posix_tail = source.len() - source.rfind(":]").unwrap_or(0);
    let mut translator = Translator { rest: source, posix_tail, ..Translator::default() };
    let mut after_repeat = false;
    while !translator.rest.is_empty() {
        let counts = translator.counts();
        match counts {
            Some(_) if after_repeat => return Err("One repeat follows another. Put the first in a group."),
            Some((min, max)) => translator.repeat(min, max)?,
            None => translator.item()?,
        }
        after_repeat = counts.is_some();
    }
    match translator.outer.is_empty() {
        true => Ok((translator.out, translator.names)),
        false => Err("A group lacks its closing parenthesis."),
    }
}

/// What holds inside one pair of parentheses.
#[derive(Clone, Copy, Default)]
struct Group {
    ignore_case: bool,
    multiline: bool,
    dot_all: bool,
    ungreedy: bool,
    /// The greatest product of nested repeat counts in the group so far.
    copies: u32,
}

#[derive(Default)]
struct Translator<'s> {
    rest: &'s str,
    /// The length of the pattern from its last `:]`. No POSIX class starts there, which saves searching for its end.
    posix_tail: usize,
    out: String,
    names: Vec<String>,
    group: Group,
    outer: Vec<Group>,
    /// The product of nested counts in what a repeat would apply to, if there is such a thing.
    operand: Option<u32>,
}

impl<'s> Translator<'s> {
    fn eat(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn next(&mut self) -> Option<char> {
        self.rest.chars().next().inspect(|c| self.rest = &self.rest[c.len_utf8()..])
    }

    fn until(&mut self, end: &str) -> Option<&'s str> {
        let (taken, rest) = self.rest.split_once(end)?;
        self.rest = rest;
        Some(taken)
    }

    /// Reads a repeat operator, if one is next, as its least and greatest count.
    fn counts(&mut self) -> Option<(u32, Option<u32>)> {
        fn count(text: &str) -> Option<(u32, &str)> {
            let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
            let well_formed = digits == "0" || !(digits.is_empty() || digits.starts_with('0'));
            well_formed.then(|| (digits.parse().unwrap_or(u32::MAX), rest))
        }
        let operators = [("*", (0, None)), ("+", (1, None)), ("?", (0, Some(1)))];
        if let Some((_, counts)) = operators.into_iter().find(|(operator, _)| self.eat(operator)) {
            return Some(counts);
        }
        let (min, rest) = count(self.rest.strip_prefix('{')?)?;
        let (max, rest) = match rest.strip_prefix(',') {
            Some(rest) => count(rest).map_or((None, rest), |(max, rest)| (Some(max), rest)),
            None => (Some(min), rest),
        };
        self.rest = rest.strip_prefix('}')?;
        Some((min, max))
    }

    fn repeat(&mut self, min: u32, max: Option<u32>) -> Result<(), PatternError> {
        let inner = self.operand.ok_or("A repeat has nothing before it.")?;
        let copies = inner.max(1).saturating_mul(max.unwrap_or(min.max(1)));
        if copies > MAX_REPEAT || max.is_some_and(|max| max < min) {
            return Err(BAD_COUNT);
        }
        self.set_operand(copies);
        let lazy = if self.eat("?") == self.group.ungreedy { "" } else { "?" };
        self.out += &format!("{{{min},{}}}{lazy}", max.map(|max| max.to_string()).unwrap_or_default());
        Ok(())
    }

    fn set_operand(&mut self, copies: u32) {
        self.operand = Some(copies);
        self.group.copies = self.group.copies.max(copies);
    }

    fn atom(&mut self, text: &str) {
        match self.group.ignore_case {
            true => self.out.extend(["(?i:", text, ")"]),
            false => self.out.push_str(text),
        }
        self.set_operand(1);
    }

    fn literal(&mut self, code: u32) {
        match char::from_u32(code) {
            Some(c) if c.is_ascii_alphanumeric() => self.atom(c.encode_utf8(&mut [0; 4])),
            _ => self.atom(&range(code, code)),
        }
    }

    fn item(&mut self) -> Result<(), PatternError> {
        if let Some(class) = self.named_class()? {
            self.atom(&class);
            return Ok(());
        }
        match self.next().unwrap_or_default() {
            '(' => self.open()?,
            ')' => {
                let outer = self.outer.pop().ok_or("A closing parenthesis has no opening one.")?;
                let inner = std::mem::replace(&mut self.group, outer);
                self.out.push(')');
                self.set_operand(inner.copies);
            }
            '|' => {
                self.out.push('|');
                self.operand = None;
            }
            '^' => self.atom(if self.group.multiline { "(?m:^)" } else { r"\A" }),
            '$' => self.atom(if self.group.multiline { "(?m:$)" } else { r"\z" }),
            '.' => self.atom(if self.group.dot_all { "(?s:.)" } else { "." }),
            '[' => self.class().map(|class| self.atom(&class))?,
            '\\' if self.eat("A") => self.atom(r"\A"),
            '\\' if self.eat("z") => self.atom(r"\z"),
            '\\' if self.eat("b") => self.atom(r"(?-u:\b)"),
            '\\' if self.eat("B") => self.atom(r"(?-u:\B)"),
            '\\' if self.eat("Q") => {
                let quoted = self.until(r"\E").unwrap_or_else(|| std::mem::take(&mut self.rest));
                quoted.chars().for_each(|c| self.literal(c.into()));
            }
            '\\' => self.escape().map(|code| self.literal(code))?,
            c => self.literal(c.into()),
        }
        Ok(())
    }

    /// After an opening parenthesis.
    fn open(&mut self) -> Result<(), PatternError> {
        let outer = self.group;
        if self.eat("?P<") || (!self.rest.starts_with("?<=") && !self.rest.starts_with("?<!") && self.eat("?<")) {
            let is_name =
                |name: &&str| !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
            let name = self.until(">").filter(is_name).ok_or("A group's name must be letters, digits or \"_\".")?;
            self.names.push(name.to_owned());
            self.out.push('(');
        } else if !self.eat("?") {
            self.names.push(String::new());
            self.out.push('(');
        } else if self.flags()? == ':' {
            self.out.push_str("(?:");
        } else {
            return Ok(());
        }
        self.outer.push(outer);
        (self.group.copies, self.operand) = (0, None);
        Ok(())
    }

    /// Applies the flags after `(?`, and returns the `:` or `)` that ends them.
    fn flags(&mut self) -> Result<char, PatternError> {
        let mut on = true;
        loop {
            match self.next().ok_or(BAD_GROUP)? {
                'i' => self.group.ignore_case = on,
                'm' => self.group.multiline = on,
                's' => self.group.dot_all = on,
                'U' => self.group.ungreedy = on,
                '-' if on && !self.rest.starts_with([':', ')']) => on = false,
                end @ (':' | ')') => return Ok(end),
                _ => return Err(BAD_GROUP),
            }
        }
    }

    /// After an opening bracket.
    fn class(&mut self) -> Result<String, PatternError> {
        let mut class = String::from(if self.eat("^") { "[^" } else { "[" });
        // A closing bracket that comes first is a member.
        loop {
            class += &self.member()?;
            if self.eat("]") {
                return Ok(class + "]");
            }
        }
    }

    fn member(&mut self) -> Result<String, PatternError> {
        let posix = self.rest.strip_prefix("[:").filter(|rest| rest.len() >= self.posix_tail);
        if let Some((name, rest)) = posix.and_then(|rest| rest.split_once(":]")) {
            self.rest = rest;
            let known = POSIX_CLASSES.contains(&name.strip_prefix('^').unwrap_or(name));
            return if known { Ok(format!("[:{name}:]")) } else { Err("It names an unknown POSIX class.") };
        }
        if let Some(class) = self.named_class()? {
            return Ok(class);
        }
        let low = self.class_character()?;
        let high = if !self.rest.starts_with("-]") && self.eat("-") { self.class_character()? } else { low };
        if low <= high { Ok(range(low, high)) } else { Err("A range in a character class runs backwards.") }
    }

    fn class_character(&mut self) -> Result<u32, PatternError> {
        if self.eat("\\") { self.escape() } else { self.next().map(u32::from).ok_or(UNCLOSED_CLASS) }
    }

    /// Reads an escape that stands for a class, if one is next.
    fn named_class(&mut self) -> Result<Option<String>, PatternError> {
        let [b'\\', letter, ..] = *self.rest.as_bytes() else { return Ok(None) };
        let members = match letter.to_ascii_lowercase() {
            b'd' => Some("0-9"),
            b'w' => Some("0-9A-Za-z_"),
            b's' => Some(r"\t\n\f\r\x20"),
            b'p' => None,
            _ => return Ok(None),
        };
        self.rest = &self.rest[2..];
        let members = members.map_or_else(|| self.unicode_class(), |members| Ok(members.to_owned()))?;
        Ok(Some(format!("[{}{members}]", if letter.is_ascii_uppercase() { "^" } else { "" })))
    }

    /// After `\p`: a general category, or a script by its full name.
    fn unicode_class(&mut self) -> Result<String, PatternError> {
        const UNKNOWN: PatternError = "It names an unknown Unicode class.";
        const FOUR_LETTER_SCRIPTS: [&str; 8] = ["ahom", "cham", "kawi", "lisu", "miao", "newa", "thai", "toto"];
        let name = if self.eat("{") { self.until("}").map(String::from) } else { self.next().map(String::from) };
        let name = name.ok_or(UNKNOWN)?.to_ascii_lowercase();
        let (escape, name) = name.strip_prefix('^').map_or((r"\p", &*name), |name| (r"\P", name));
        let is_script_code = name.len() == 4 && !FOUR_LETTER_SCRIPTS.contains(&name);
        let properties: &[&str] = if is_script_code { &["gc"] } else { &["gc", "sc"] };
        let mut classes = properties.iter().map(|property| format!("{escape}{{{property}={name}}}"));
        classes.find(|class| regex_automata::util::syntax::parse(class).is_ok()).ok_or(UNKNOWN)
    }

    /// After a backslash: the code of the one character that it stands for.
    fn escape(&mut self) -> Result<u32, PatternError> {
        let octal = self.rest.bytes().take(3).take_while(|byte| matches!(byte, b'0'..=b'7')).count();
        let number = |digits: &str, radix| u32::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'));
        // One digit alone, other than 0, would be a backreference.
        if octal > 1 || self.rest.starts_with('0') {
            let digits;
            (digits, self.rest) = self.rest.split_at(octal);
            return number(digits, 8).ok_or(BAD_ESCAPE);
        }
        let code = match self.next().ok_or(BAD_ESCAPE)? {
            'x' if self.eat("{") => self.until("}").and_then(|digits| number(digits, 16)),
            'x' => number(self.rest.get(..2).ok_or(BAD_ESCAPE)?, 16).inspect(|_| self.rest = &self.rest[2..]),
            'a' => Some(7),
            't' => Some(9),
            'n' => Some(10),
            'v' => Some(11),
            'f' => Some(12),
            'r' => Some(13),
            c => (c.is_ascii() && !c.is_ascii_alphanumeric()).then_some(c.into()),
        };
        code.filter(|&code| code <= char::MAX.into()).ok_or(BAD_ESCAPE)
    }
}

/// A class of the characters from `low` to `high`, less the surrogates, which Go allows and no string holds.
fn range(low: u32, high: u32) -> String {
    let low = char::from_u32(low).map_or(0xE000, u32::from);
    let high = char::from_u32(high).map_or(0xD7FF, u32::from);
    if low <= high { format!(r"[\x{{{low:X}}}-\x{{{high:X}}}]") } else { "[a&&b]".to_owned() }
}

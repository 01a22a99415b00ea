//! Text that is lowered while expressions are evaluated.

use tfwave_core::arena::{Arena, Arenas};
use tfwave_core::diagnostic::{Code, Diagnostic, EvalError};
use tfwave_core::host::Syntax;
use tfwave_core::ir::{Dialect, Snippet, SourceFile};
use tfwave_core::value::Value;
use tfwave_fetch::Memo;
use xxhash_rust::xxh3::xxh3_128;

use crate::lower;

/// Each template, lowered once.
pub struct Templates<'run> {
    arenas: &'run Arenas,
    dialect: Dialect,
    by_text: Memo<u128, Result<&'run Snippet<'run>, EvalError>>,
}

impl<'run> Templates<'run> {
    pub fn new(arenas: &'run Arenas, dialect: Dialect) -> Self {
        Self { arenas, dialect, by_text: Memo::default() }
    }
}

impl Syntax for Templates<'_> {
    fn dialect(&self) -> Dialect {
        self.dialect
    }

    fn template<'a>(&'a self, text: &str) -> Result<&'a Snippet<'a>, EvalError> {
        self.by_text.get(&xxh3_128(text.as_bytes()), || {
            lower::template_in(self.dialect, &self.arenas.lend(), text)
                .map_err(|error| quote(Code::InvalidTemplate, &error))
        })
    }

    fn variables<'a>(&self, arena: &Arena<'a>, text: &str) -> Result<Value<'a>, EvalError> {
        let code = Code::InvalidVariablesText;
        let assignments = lower::assignments(arena, &SourceFile { name: "text.tfvars", text })
            .map_err(|errors| errors.first().map_or(EvalError::new(code, ""), |error| quote(code, error)))?;
        Ok(arena.object_from(&mut assignments.iter().map(|&(name, value, _)| (name, value)).collect::<Vec<_>>()))
    }
}

fn quote(code: Code, error: &Diagnostic) -> EvalError {
    let line = error.place.as_ref().map_or(1, |place| place.start.line);
    EvalError::new(code, format!("On its line {line}: {}. {}", error.summary, error.detail))
}

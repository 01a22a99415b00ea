//! Unknown values that say how they are made.
//!
//! Both revisions share one table, in which equal terms get one identity. No hash stands in for a term, so two
//! different terms are never taken for the same.

use hashbrown::HashMap;

use crate::address::Address;
use crate::arena::Arena;
use crate::ir::Part;
use crate::value::{Shape, Trace, Type, Unknown, Value};

/// How an unknown is made. Names of locals and of called modules' variables, and source positions, do not enter it.
#[derive(Clone, Copy, Debug)]
pub struct Term<'a> {
    pub(super) identity: Identity,
    pub(super) form: Form<'a>,
    pub(super) operands: &'a [Value<'a>],
    ty: &'a Type<'a>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Form<'a> {
    /// A resource instance, a block whose instances are unknown, or a module that is missing.
    Object(Address<'a>),
    /// Something that the root is not given, such as `var.region`.
    Input(&'a str),
    /// The key or value of any instance of the block at this address.
    Each(Address<'a>, Part),
    /// The key or value of any turn of a loop over the operand, inside so many other loops over it.
    Item(usize, Part),
    Attribute(&'a str),
    Index,
    Operator(&'static str),
    Conditional,
    Template,
    Call {
        name: &'a str,
        spread: bool,
    },
    /// A call such as `uuid()`, by the entry that first needs it and its place among that entry's.
    Impure {
        name: &'a str,
        holder: &'a str,
        ordinal: usize,
    },
    /// A loop over an unknown collection. The operands are the collection, the condition, the key and the value.
    For {
        grouped: bool,
    },
    /// A loop over a known collection, with unknown conditions or keys. Each operand is one turn.
    Turns {
        grouped: bool,
    },
    Splat,
    /// The first operand as the type of the second, which is a null.
    Convert,
    /// The first operand, or the second if that is null.
    Default,
    /// An expression that fails, in a place that a plan may never come to.
    Failure,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Identity(usize);

#[derive(PartialEq, Eq, Hash)]
enum Node<'a> {
    Null(Identity),
    Bool(bool),
    Number(&'a str),
    Int(i64),
    Str(&'a str),
    Collection {
        kind: &'static str,
        element: Identity,
        keys: Shape<'a>,
        children: Vec<Identity>,
    },
    Marked {
        is_sensitive: bool,
        is_ephemeral: bool,
        value: Identity,
    },
    Term {
        form: Form<'a>,
        ty: Identity,
        operands: Vec<Identity>,
    },
    Type {
        kind: &'static str,
        keys: Shape<'a>,
        parts: Vec<Identity>,
        defaults: Vec<Option<Identity>>,
    },
    /// An unknown with no term, which is equal to nothing else.
    Nameless(usize),
}

impl<'a> Term<'a> {
    /// The term of an unmarked unknown.
    pub(super) fn of(value: Value<'a>) -> Option<&'a Self> {
        match value {
            Value::Unknown(Unknown { trace: Some(Trace::Term(term)), .. }) => Some(term),
            _ => None,
        }
    }
}

pub(super) struct Terms<'t, 'a> {
    arena: &'t Arena<'a>,
    identities: HashMap<Node<'a>, Identity>,
    /// By each collection's place in memory and its kind, since many terms share their operands.
    collections: HashMap<(*const (), &'static str), Identity>,
}

impl<'t, 'a> Terms<'t, 'a> {
    pub fn new(arena: &'t Arena<'a>) -> Self {
        Self { arena, identities: HashMap::new(), collections: HashMap::new() }
    }

    /// An unknown of which nothing is known but how it is made.
    pub fn unknown(&mut self, form: Form<'a>, operands: &[Value<'a>]) -> Value<'a> {
        self.make(Unknown::of(&Type::Any), form, operands)
    }

    pub fn make(&mut self, like: Unknown<'a>, form: Form<'a>, operands: &[Value<'a>]) -> Value<'a> {
        let identities = operands.iter().map(|&operand| self.identity(operand)).collect();
        let node = Node::Term { form, ty: self.type_identity(like.ty), operands: identities };
        let term = Term { identity: self.intern(node), form, operands: self.arena.slice(operands), ty: like.ty };
        let trace = self.arena.alloc(Trace::Term(self.arena.alloc(term)));
        Value::Unknown(self.arena.alloc(Unknown { trace: Some(trace), ..like }))
    }

    /// Says of each unknown in `result` that `form` made it of `operands`.
    pub fn label(&mut self, result: Value<'a>, form: Form<'a>, operands: &[Value<'a>]) -> Value<'a> {
        self.relabel(result, form, operands, false)
    }

    /// Like [`Self::label`], for an operation that passes unknowns on, at most converted. Those keep their terms.
    pub fn label_new(&mut self, result: Value<'a>, form: Form<'a>, operands: &[Value<'a>]) -> Value<'a> {
        if is_labelled(result) { result } else { self.relabel(result, form, operands, true) }
    }

    fn relabel(&mut self, value: Value<'a>, form: Form<'a>, operands: &[Value<'a>], keeps: bool) -> Value<'a> {
        let arena = self.arena;
        match value {
            _ if !value.holds_unknown() => value,
            Value::Marked(marked) => arena.mark(self.relabel(marked.value, form, operands, keeps), marked.marks),
            Value::Unknown(&unknown) => match Term::of(value).filter(|_| keeps) {
                Some(term) if term.ty == unknown.ty => value,
                Some(term) => {
                    let original = Value::Unknown(arena.alloc(Unknown { ty: term.ty, ..unknown }));
                    self.make(unknown, Form::Convert, &[original, Value::Null(unknown.ty)])
                }
                None => self.make(unknown, form, operands),
            },
            // Its members may turn out equal, or in another order, so none of them has a place.
            Value::Set(set) => {
                let like = Unknown::of(arena.type_of(value)).not_null();
                if !keeps {
                    return self.make(like, form, operands);
                }
                let members = self.relabel(arena.tuple(set.items), form, operands, keeps);
                self.make(like, Form::Call { name: "toset", spread: false }, &[members])
            }
            _ => {
                let whole = self.unknown(form, operands);
                let children = value.children().iter().enumerate().map(|(at, &child)| match value.as_record() {
                    Some(record) => self.relabel(child, Form::Attribute(record.keys[at]), &[whole], keeps),
                    None => self.relabel(child, Form::Index, &[whole, Value::Int(at as i64)], keeps),
                });
                arena.with_children(value, arena.slice(&children.collect::<Vec<_>>()))
            }
        }
    }

    /// Equal for two values just if they have the same types, marks, known parts and terms.
    pub fn identity(&mut self, value: Value<'a>) -> Identity {
        let node = match value {
            Value::Null(ty) => Node::Null(self.type_identity(ty)),
            Value::Bool(truth) => Node::Bool(truth),
            Value::Int(int) => Node::Int(int),
            Value::Big(_) => match self.arena.convert(value, &Type::String).ok().and_then(Value::as_str) {
                Some(digits) => Node::Number(digits),
                None => Node::Nameless(self.identities.len()),
            },
            Value::Str(text) => Node::Str(text),
            Value::List(seq) | Value::Set(seq) | Value::Tuple(seq) => {
                return self.collection_identity(value, std::ptr::from_ref(seq).cast(), seq.element);
            }
            Value::Map(record) | Value::Object(record) => {
                return self.collection_identity(value, std::ptr::from_ref(record).cast(), record.element);
            }
            Value::Unknown(unknown) => match Term::of(value).filter(|term| term.ty == unknown.ty) {
                Some(term) => return term.identity,
                None => Node::Nameless(self.identities.len()),
            },
            Value::Marked(marked) => Node::Marked {
                is_sensitive: marked.marks.is_sensitive(),
                is_ephemeral: marked.marks.is_ephemeral(),
                value: self.identity(marked.value),
            },
        };
        self.intern(node)
    }

    fn collection_identity(&mut self, value: Value<'a>, place: *const (), element: &'a Type<'a>) -> Identity {
        let kind = value.kind_name();
        if let Some(&known) = self.collections.get(&(place, kind)) {
            return known;
        }
        let node = Node::Collection {
            kind,
            element: self.type_identity(element),
            keys: value.as_record().map_or(&[], |record| record.keys),
            children: value.children().iter().map(|&child| self.identity(child)).collect(),
        };
        let identity = self.intern(node);
        self.collections.insert((place, kind), identity);
        identity
    }

    /// Unlike equality of types, it tells apart the defaults of optional attributes.
    fn type_identity(&mut self, ty: &Type<'a>) -> Identity {
        let (keys, optional) = match ty {
            Type::Object(object) => (object.keys, object.optional),
            _ => Default::default(),
        };
        let parts = ty.parts().iter().map(|part| self.type_identity(part)).collect();
        let defaults = optional.iter().map(|default| default.map(|value| self.identity(value))).collect();
        self.intern(Node::Type { kind: ty.kind_name(), keys, parts, defaults })
    }

    fn intern(&mut self, node: Node<'a>) -> Identity {
        let next = Identity(self.identities.len());
        *self.identities.entry(node).or_insert(next)
    }
}

/// Whether each unknown in `value` has a term of its own type, and none is in a set.
fn is_labelled(value: Value<'_>) -> bool {
    match value.bare() {
        known if !known.holds_unknown() => true,
        unknown @ Value::Unknown(Unknown { ty, .. }) => Term::of(unknown).is_some_and(|term| term.ty == *ty),
        Value::Set(_) => false,
        collection => collection.children().iter().all(|&child| is_labelled(child)),
    }
}

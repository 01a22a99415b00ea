//! Rules on types alone: which convert to which, and which type several have in common.

use std::cmp::Ordering;

use smallvec::SmallVec;

use super::Type;
use crate::arena::Arena;

type Types<'a> = SmallVec<[&'a Type<'a>; 16]>;

impl<'a> Arena<'a> {
    /// The type that all of `types` convert to, if there is one.
    pub(crate) fn unify(&self, types: &[&'a Type<'a>]) -> Option<&'a Type<'a>> {
        let (&first, rest) = types.split_first()?;
        if rest.iter().all(|&ty| ty == first) {
            return Some(first);
        }
        let kinds = types.iter().fold(0, |kinds, ty| kinds | kind(ty));
        let with_any = kinds & ANY != 0;
        match kinds & !ANY {
            LIST | SET | MAP | TUPLE | OBJECT if with_any => Some(&Type::Any),
            LIST | SET | MAP => self.unify_parts(types),
            TUPLE | OBJECT if rest.iter().all(|ty| ty.is_same_kind(first)) => {
                let common = self.unify_parts_unchecked(types)?;
                self.accepted_by_all(types, common).or_else(|| self.unify_as_collection(types))
            }
            TUPLE | OBJECT => self.unify_as_collection(types),
            mix if mix == LIST | TUPLE || mix == MAP | OBJECT => {
                self.unify_with_collections(types).or_else(|| self.most_general(types))
            }
            mix if mix & TUPLE != 0 && mix & OBJECT != 0 => None,
            _ => self.most_general(types),
        }
    }

    /// The common type of `values`.
    pub(crate) fn unify_values(&self, values: &[super::Value<'a>]) -> Option<&'a Type<'a>> {
        let mut types = Types::new();
        for &value in values {
            if !types.last().is_some_and(|last| value.has_type(last)) {
                types.push(self.type_of(value));
            }
        }
        self.unify(&types)
    }

    fn unify_parts(&self, types: &[&'a Type<'a>]) -> Option<&'a Type<'a>> {
        self.accepted_by_all(types, self.unify_parts_unchecked(types)?)
    }

    /// Unifies types of one kind, part by part.
    fn unify_parts_unchecked(&self, types: &[&'a Type<'a>]) -> Option<&'a Type<'a>> {
        let parts = self.slice(types[0].parts());
        for (index, part) in parts.iter_mut().enumerate() {
            *part = self.unify(&types.iter().map(|ty| ty.parts()[index]).collect::<Types<'a>>())?;
        }
        Some(self.with_parts(types[0], parts))
    }

    /// Unifies tuples as a list, or objects as a map.
    fn unify_as_collection(&self, types: &[&'a Type<'a>]) -> Option<&'a Type<'a>> {
        let element = self.unify(&types.iter().flat_map(|ty| ty.parts()).copied().collect::<Types<'a>>())?;
        let collection = if kind(types[0]) == TUPLE { Type::List(element) } else { Type::Map(element) };
        self.accepted_by_all(types, self.alloc(collection))
    }

    /// Unifies tuples with lists, or objects with maps.
    fn unify_with_collections(&self, types: &[&'a Type<'a>]) -> Option<&'a Type<'a>> {
        let is_structure = |ty: &Type<'a>| kind(ty) & (TUPLE | OBJECT) != 0;
        let structures: Types<'a> = types.iter().copied().filter(|ty| is_structure(ty)).collect();
        let collection = self.unify_as_collection(&structures)?;
        let types: Types<'a> = types.iter().map(|&ty| if is_structure(ty) { collection } else { ty }).collect();
        self.unify(&types).filter(|common| !common.is_any())
    }

    fn accepted_by_all(&self, types: &[&'a Type<'a>], common: &'a Type<'a>) -> Option<&'a Type<'a>> {
        types.iter().all(|ty| self.converts(ty, common)).then_some(common)
    }

    /// The most general of `types` that all the others convert to.
    fn most_general(&self, types: &[&'a Type<'a>]) -> Option<&'a Type<'a>> {
        let mut best: Option<&'a Type<'a>> = None;
        // The type that ruled out one candidate usually rules out the next, which keeps this linear.
        let mut obstacle = types[0];
        for &candidate in types {
            if best.is_none_or(|best| generality(candidate, best).is_gt()) && self.converts(obstacle, candidate) {
                match types.iter().find(|ty| !self.converts(ty, candidate)) {
                    Some(ty) => obstacle = ty,
                    None => best = Some(candidate),
                }
            }
        }
        best
    }

    /// Whether some value of type `from` converts to `to`.
    pub fn converts(&self, from: &'a Type<'a>, to: &'a Type<'a>) -> bool {
        let all_to = |element| from.parts().iter().all(|part| self.converts(part, element));
        match (from, to) {
            _ if std::ptr::eq(from, to) => true,
            (Type::Any, _) | (_, Type::Any) => true,
            (Type::Bool, Type::Number) | (Type::Number, Type::Bool) => false,
            (Type::Bool | Type::Number | Type::String, _) => to.is_primitive(),
            (Type::Tuple([_, ..]), Type::List(Type::Any) | Type::Set(Type::Any)) => self
                .unify(from.parts())
                .is_some_and(|common| !common.is_any() || from.parts().iter().all(|part| part.is_any())),
            (Type::Object(object), Type::Map(Type::Any)) => {
                object.keys.is_empty() || self.unify(object.types).is_some()
            }
            (Type::List(_) | Type::Set(_) | Type::Tuple(_), Type::List(element) | Type::Set(element))
            | (Type::Map(_) | Type::Object(_), Type::Map(element)) => all_to(element),
            (Type::Tuple(from), Type::Tuple(to)) => {
                from.len() == to.len() && from.iter().zip(*to).all(|(from, to)| self.converts(from, to))
            }
            (Type::Object(from), Type::Object(to)) => to.keys.iter().enumerate().all(|(index, key)| {
                from.get(key).map_or(to.is_optional(index), |from| self.converts(from, to.types[index]))
            }),
            (Type::Map(element), Type::Object(to)) => {
                to.types.iter().enumerate().all(|(index, ty)| to.is_optional(index) || self.converts(element, ty))
            }
            _ => false,
        }
    }

    /// The type that a null or unknown of type `from` has once converted: `to`, with each `any` filled in.
    pub(super) fn resolve_any(&self, from: &'a Type<'a>, to: &'a Type<'a>) -> &'a Type<'a> {
        if from.is_any() || !to.holds_any() {
            return self.without_optional(to);
        }
        let source = |index: usize| match (from, to) {
            (Type::Object(from), Type::Object(to)) => from.get(to.keys[index]),
            (Type::Tuple(from), Type::Tuple(_)) => from.get(index).copied(),
            _ => self.unify(from.parts()),
        };
        let parts = to.parts().iter().enumerate();
        let parts = parts.map(|(index, part)| self.resolve_any(source(index).unwrap_or(&Type::Any), part));
        if to.is_any() { from } else { self.with_parts(to, self.collect(parts)) }
    }
}

const ANY: u8 = 1;
const PRIMITIVE: u8 = 2;
const LIST: u8 = 4;
const SET: u8 = 8;
const MAP: u8 = 16;
const TUPLE: u8 = 32;
const OBJECT: u8 = 64;

fn kind(ty: &Type<'_>) -> u8 {
    match ty {
        Type::Any => ANY,
        Type::Bool | Type::Number | Type::String => PRIMITIVE,
        Type::List(_) => LIST,
        Type::Set(_) => SET,
        Type::Map(_) => MAP,
        Type::Tuple(_) => TUPLE,
        Type::Object(_) => OBJECT,
    }
}

/// `Greater` if `a` is the better type for both to convert to, and `Equal` if neither is.
fn generality<'a>(a: &Type<'a>, b: &Type<'a>) -> Ordering {
    let is_above = |a: &Type<'a>, b: &Type<'a>| {
        matches!(
            (a, b),
            (_, Type::Any)
                | (Type::String, Type::Bool | Type::Number)
                | (Type::List(_), Type::Tuple(_) | Type::Set(_))
                | (Type::Tuple(_), Type::Set(_))
                | (Type::Map(_), Type::Object(_))
        )
    };
    if !a.is_same_kind(b) {
        return is_above(a, b).cmp(&is_above(b, a));
    }
    let orders = a.parts().iter().zip(b.parts()).map(|(a, b)| generality(a, b));
    let (above, below) =
        orders.fold((false, false), |(above, below), part| (above || part.is_gt(), below || part.is_lt()));
    above.cmp(&below)
}

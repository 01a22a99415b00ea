//! Maps that are only a view of another.
//!
//! A provider keeps all of an object's tags in a computed map, and in `tags` those that its own `default_tags` do not
//! supply. So an edit of `default_tags` moves entries in and out of `tags` at the next refresh, with no change to the
//! object. A change by hand shows in the computed map too.

use tfwave_core::outcome::Change;
use tfwave_core::provider::BlockSchema;
use tfwave_core::value::PathStep;

use crate::summary::drift::compare::{Difference, are_alike, part_at};

/// Whether `difference` is an entry that has entered or left a map, while the whole of that map has had it all along.
pub fn is_only_regrouped<'a>(refresh: &Change<'a>, difference: &Difference<'a>) -> bool {
    let [place @ .., PathStep::Attribute(view), key] = &difference.path[..] else { return false };
    let ((Some(value), None) | (None, Some(value))) = (difference.pair.before, difference.pair.after) else {
        return false;
    };
    let fields = block_at(&refresh.resource_type.schema.block, place).into_iter().flat_map(|block| block.fields);
    let wholes = fields.filter(|field| field.flags.computed && field.name != *view && field.name.contains(view));
    let has_kept_it: Vec<_> = wholes
        .map(|whole| {
            let path = [place, &[PathStep::Attribute(whole.name), *key]].concat();
            [refresh.before, refresh.after].map(|object| part_at(object, &path).0)
        })
        .filter(|sides| sides.iter().any(Option::is_some))
        .map(|sides| sides.iter().all(|side| side.is_some_and(|side| are_alike(Some(side), Some(value)))))
        .collect();
    !has_kept_it.is_empty() && !has_kept_it.contains(&false)
}

fn block_at<'s, 'a>(block: &'s BlockSchema<'a>, path: &[PathStep<'_>]) -> Option<&'s BlockSchema<'a>> {
    path.iter().filter_map(|step| step.name()).try_fold(block, |block, name| Some(block.field(name)?.nested()?.block))
}

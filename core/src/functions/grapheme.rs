//! Grapheme clusters, which are what Terraform counts as the characters of a string.

use unicode_properties::{GeneralCategory, GeneralCategoryGroup, UnicodeGeneralCategory};
use unicode_segmentation::UnicodeSegmentation;

/// The clusters of Unicode 15.0, which Terraform follows. Later versions also join Indic consonants across a virama.
pub(super) fn clusters(text: &str) -> impl Iterator<Item = &str> {
    text.graphemes(true).flat_map(|mut rest| {
        std::iter::from_fn(move || {
            let mut pairs = rest.chars().zip(rest.char_indices().skip(1));
            let end = pairs.find(|&(before, (_, c))| is_conjunct(before, c)).map_or(rest.len(), |(_, (at, _))| at);
            let cluster;
            (cluster, rest) = rest.split_at(end);
            (!cluster.is_empty()).then_some(cluster)
        })
    })
}

fn is_conjunct(before: char, c: char) -> bool {
    // The Thai and Lao vowels AM are letters that have always joined what comes before.
    c.general_category() == GeneralCategory::OtherLetter
        && !matches!(c, '\u{e33}' | '\u{eb3}')
        && (before == '\u{200d}' || before.general_category_group() == GeneralCategoryGroup::Mark)
}

fn is_one_byte_each(text: &str) -> bool {
    text.is_ascii() && !text.contains('\r')
}

pub(super) fn count(text: &str) -> usize {
    if is_one_byte_each(text) { text.len() } else { clusters(text).count() }
}

/// The first `count` clusters, and the rest.
pub(super) fn split_at(text: &str, count: usize) -> (&str, &str) {
    let length = if is_one_byte_each(text) { count } else { clusters(text).take(count).map(str::len).sum() };
    text.split_at(length.min(text.len()))
}

//! The order in which Terraform lists a change's `replace_paths`.

use crate::value::{Path, PathStep};

/// Terraform keeps the paths in a hash set, and lists them by their hash: the CRC-64 (ISO) of their attribute names,
/// with `#` for any other step, read as a signed number.
pub(super) fn rank(path: Path<'_>) -> i64 {
    const POLYNOMIAL: u64 = 0xd800_0000_0000_0000;
    let text =
        path.iter().flat_map(|step| if let PathStep::Attribute(name) = step { name.bytes() } else { "#".bytes() });
    let shift = |crc: u64, _| (crc >> 1) ^ ((crc & 1) * POLYNOMIAL);
    (!text.fold(u64::MAX, |crc, byte| (0..8).fold(crc ^ u64::from(byte), shift))).cast_signed()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_has_the_check_value_of_its_standard() {
        assert_eq!(rank(&[PathStep::Attribute("123456789")]).cast_unsigned(), 0xb909_56c7_75a4_1001);
    }
}

//! Arithmetic on IP networks.
//!
//! Terraform checks only the low 64 bits of a host or subnet number, lets negative ones through, and prints an
//! IPv4-mapped address as IPv4. What follows from that is matched here, and recorded in the conformance cases.

use std::net::Ipv6Addr;

use super::text::Text;
use super::{Answer, Call, Function, Param, bad_argument, number, string};
use crate::diagnostic::EvalError;
use crate::value::{Number, Type, Value};

const PREFIX: Param = string("prefix");
const NEWBITS: Param = number("newbits");

pub(super) const FUNCTIONS: &[Function] = &[
    Function::new("cidrhost", &[PREFIX, number("hostnum")], &Type::String, cidrhost).not_null(),
    Function::new("cidrnetmask", &[PREFIX], &Type::String, cidrnetmask).not_null(),
    Function::new("cidrsubnet", &[PREFIX, NEWBITS, number("netnum")], &Type::String, cidrsubnet).not_null(),
    Function::new("cidrsubnets", &[PREFIX], &Type::List(&Type::String), cidrsubnets).variadic(NEWBITS).not_null(),
];

#[derive(Clone, Copy)]
struct Network {
    address: u128,
    /// The length of the prefix.
    length: u32,
    /// The length of an address: 32 or 128.
    width: u32,
}

/// A number whose low `count` bits are set.
fn ones(count: u32) -> u128 {
    u128::MAX.unbounded_shr(128u32.saturating_sub(count))
}

/// Leading zeros are allowed, and do not mean octal.
fn decimal(text: &str) -> Option<u8> {
    text.parse().ok().filter(|_| !text.starts_with('+'))
}

fn parse_v4(text: &str) -> Option<u32> {
    let mut parts = text.split(['.']);
    let mut next = || decimal(parts.next()?);
    Some(u32::from_be_bytes([next()?, next()?, next()?, next()?])).filter(|_| parts.next().is_none())
}

fn parse_v6(text: &str) -> Option<u128> {
    fn without_leading_zeros(part: &str) -> &str {
        let digits = part.trim_end_matches([':', '.']).len();
        &part[(part.len() - part.trim_start_matches('0').len()).min(digits.saturating_sub(1))..]
    }
    let text: String = text.split_inclusive([':', '.']).map(without_leading_zeros).collect();
    text.parse().ok().map(Ipv6Addr::to_bits)
}

impl Network {
    fn parse(text: &str) -> Option<Self> {
        let (address, length) = text.split_once(['/'])?;
        let Self { address, width, .. } = Self::parse_address(address)?;
        let length = u32::from(decimal(length)?);
        Some(Self { address: address & !ones(u32::checked_sub(width, length)?), length, width })
    }

    /// The network of one host.
    fn parse_address(text: &str) -> Option<Self> {
        let (address, width) = parse_v4(text).map(|v4| (v4.into(), 32)).or_else(|| Some((parse_v6(text)?, 128)))?;
        Some(Self { address, length: width, width })
    }

    fn of_argument(call: &Call<'_, '_>) -> Result<Self, EvalError> {
        Self::parse(call.str(0))
            .ok_or_else(|| bad_argument(0, "It must be an address and a prefix length, such as \"10.1.0.0/16\"."))
    }

    fn host_mask(self) -> u128 {
        ones(self.width - self.length)
    }

    /// The address as IPv4, if it is one or maps one.
    fn v4(self) -> Option<[u8; 4]> {
        (self.width == 32 || self.address >> 32 == 0xffff).then_some((self.address as u32).to_be_bytes())
    }

    /// Puts a number into the address so that its last bit is bit `end`. `None` if the address overflows.
    fn with_number(self, negative: bool, magnitude: u128, end: u32) -> Option<Self> {
        let shifted = magnitude.unbounded_shl(self.width - end);
        let address = match negative {
            true => (self.address | shifted.wrapping_neg()).wrapping_neg(),
            false => self.address | shifted,
        };
        (shifted.unbounded_shr(self.width - end) == magnitude && address <= ones(self.width))
            .then_some(Self { address, ..self })
    }

    fn write_address(self, out: &mut Text) {
        let Some(octets) = self.v4() else { return write!(out, "{}", Ipv6Addr::from_bits(self.address)) };
        for (octet, after) in octets.into_iter().zip([".", ".", ".", ""]) {
            out.push_int(octet);
            out.push(after);
        }
    }

    fn address_value<'a>(self, call: &Call<'_, 'a>) -> Answer<'a> {
        call.build(|out| {
            self.write_address(out);
            Ok(())
        })
    }

    fn value<'a>(self, call: &Call<'_, 'a>) -> Answer<'a> {
        call.build(|out| {
            self.write_address(out);
            out.push("/");
            out.push_int(if self.v4().is_some() { self.length.saturating_sub(self.width - 32) } else { self.length });
            Ok(())
        })
    }
}

/// Whether an argument is negative, and its magnitude.
fn whole(call: &Call<'_, '_>, index: usize) -> Result<(bool, u128), EvalError> {
    if let Ok(small) = call.int(index) {
        return Ok((small < 0, small.unsigned_abs().into()));
    }
    Number::of(call.arguments[index])
        .and_then(|number| Some((number.is_sign_negative(), number.whole_magnitude()?.try_into().ok()?)))
        .ok_or_else(|| bad_argument(index, "It must be a whole number that fits in 128 bits."))
}

fn cidrhost<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let (network, (negative, magnitude)) = (Network::of_argument(call)?, whole(call, 1)?);
    let last = network.host_mask();
    let host = match negative {
        true => last.checked_sub(magnitude - 1),
        false => Some(magnitude).filter(|&host| u128::try_from(host as i64).unwrap_or(0) <= last),
    };
    let end = if network.v4().is_some() { 32 } else { 128 };
    let host = host.and_then(|host| network.with_number(false, host, end));
    host.ok_or_else(|| bad_argument(1, "The network has no host with that number."))?.address_value(call)
}

pub(super) fn cidrcontains<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let (outer, inner) = (Network::of_argument(call)?, Network::parse_address(call.str(1)));
    let inner = inner.or_else(|| Network::parse(call.str(1)));
    let inner = inner.ok_or_else(|| bad_argument(1, "It must be an address, with or without a prefix length."))?;
    if outer.v4().is_some() != inner.v4().is_some() {
        return Err(bad_argument(1, "One of the two is IPv4, and the other is IPv6."));
    }
    let start = |network: Network| network.v4().map_or(network.address, |octets| u32::from_be_bytes(octets).into());
    Ok(Value::Bool((start(inner) | inner.host_mask() | outer.host_mask()) == start(outer) | outer.host_mask()))
}

fn cidrnetmask<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let network = Network::of_argument(call)?;
    network.v4().ok_or_else(|| bad_argument(0, "Only an IPv4 network has a netmask."))?;
    Network { address: ones(network.width) & !network.host_mask(), ..network }.address_value(call)
}

fn cidrsubnet<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let (network, added, (negative, magnitude)) = (Network::of_argument(call)?, call.int(1)?, whole(call, 2)?);
    let length = u32::try_from(added.saturating_add(network.length.into())).ok().filter(|&n| n <= network.width);
    let length = length.ok_or_else(|| bad_argument(1, "The new prefix would not fit in an address."))?;
    let fits = added < 0 || u128::from(magnitude as u64) <= ones(added as u32);
    let subnet = Network { length, ..network }.with_number(negative, magnitude, length).filter(|_| fits);
    subnet.ok_or_else(|| bad_argument(2, "It does not fit in the bits that are added."))?.value(call)
}

fn cidrsubnets<'a>(call: &Call<'_, 'a>) -> Answer<'a> {
    let network = Network::of_argument(call)?;
    let subnets = call.arena.slice(&call.arguments[1..]);
    // The last address given out. Terraform starts one below the network, so it refuses a network at address zero.
    let mut taken = network.address.checked_sub(1);
    for (subnet, index) in subnets.iter_mut().zip(1..) {
        let added = call.int(index)?;
        if !(1..=(network.width - network.length).min(32).into()).contains(&added) {
            return Err(bad_argument(index, "It must be from 1 to 32, and the new prefix must fit in an address."));
        }
        let sized = Network { length: network.length + added as u32, ..network };
        let address = taken
            .and_then(|taken| (taken | sized.host_mask()).checked_add(1))
            .filter(|&address| address <= network.address | network.host_mask())
            .ok_or_else(|| bad_argument(index, "The network has no room left for a subnet of this size."))?;
        taken = Some(address | sized.host_mask());
        *subnet = Network { address, ..sized }.value(call)?;
    }
    Ok(call.arena.list(&Type::String, subnets))
}

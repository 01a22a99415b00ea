//! Which hosts are reached without a proxy.

use std::net::IpAddr;

use ureq::http::Uri;

/// Whether `host` is this machine or its cloud's metadata service. These answer at once, and no proxy reaches them.
pub(super) fn is_near(host: &str) -> bool {
    match ip_address(host) {
        Some(IpAddr::V4(address)) => address.is_loopback() || address.is_link_local(),
        Some(IpAddr::V6(address)) => address.is_loopback() || address.segments()[..2] == [0xfd00, 0xec2],
        None => host == "localhost" || host == "metadata.google.internal",
    }
}

/// Whether one entry of `NO_PROXY` covers `uri`: a range, or a domain or an address with or without a port.
pub(super) fn exempts(entry: &str, uri: &Uri) -> bool {
    let host = uri.host().unwrap_or_default().to_lowercase();
    if let Some(address) = ip_address(&host) {
        let is_in_range = entry.parse::<ipnet::IpNet>().is_ok_and(|range| range.contains(&address));
        if is_in_range || ip_address(entry) == Some(address) {
            return true;
        }
    }
    let port = uri.port_u16().unwrap_or(if uri.scheme_str() == Some("https") { 443 } else { 80 });
    let domain = entry.trim_start_matches(['*', '.']).to_lowercase();
    let domain = domain.strip_suffix(&format!(":{port}")).unwrap_or(&domain);
    entry == "*" || host.strip_suffix(domain).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
}

fn ip_address(host: &str) -> Option<IpAddr> {
    host.trim_matches(['[', ']']).parse().ok()
}

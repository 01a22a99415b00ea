//! Settings for the garbage collector of a provider that is written in Go.

/// The AWS provider makes garbage fast on a small heap. Collecting less often saves a fifth of its time, and the soft
/// limit keeps it within what the memory budget counts it as.
const FOR_AWS: [(&str, &str); 2] = [("GOGC", "400"), ("GOMEMLIMIT", "224MiB")];

/// The variables to add for the provider `source`. There are none if the user's own `variables` tune the collector.
pub fn settings(source: &str, mut variables: impl Iterator<Item = String>) -> &'static [(&'static str, &'static str)] {
    let is_ours = |name: String| FOR_AWS.iter().any(|(own, _)| *own == name);
    if source.ends_with("/hashicorp/aws") && !variables.any(is_ours) { &FOR_AWS } else { &[] }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_aws_provider_is_tuned_and_only_if_the_user_has_not() {
        let count = |source, name: &str| settings(source, [name.to_owned()].into_iter()).len();
        assert_eq!(count("registry.opentofu.org/hashicorp/aws", "PATH"), 2);
        assert_eq!(count("registry.terraform.io/hashicorp/aws", "GOMEMLIMIT"), 0);
        assert_eq!(count("registry.terraform.io/hashicorp/awscc", "PATH"), 0);
    }
}

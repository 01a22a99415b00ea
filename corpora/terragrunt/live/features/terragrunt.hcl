include "features" {
  path   = "../../shared/features.hcl"
  expose = true
}

terraform { source = "../../modules//echo" }

feature "both" { default = "child" }
feature "own" { default = true }
feature "sizes" { default = { small = 1 } }

errors {
  retry "transient" {
    retryable_errors   = get_default_retryable_errors()
    max_attempts       = 2
    sleep_interval_sec = 0
  }
}

inputs = {
  value = {
    flags     = feature
    read      = read_terragrunt_config("../../shared/flagged.hcl").inputs.flag
    caught    = try(read_terragrunt_config("../../shared/broken.hcl"), "fallback")
    values    = [values.size, try(values.absent, "default")]
    versions  = [constraint_check("1.2.3", "~> 1.0"), constraint_check("v2.0.0", "< 2")]
    retryable = md5(join("\n", get_default_retryable_errors()))
    nulls     = [tostring(null), tonumber(null), tobool(null), upper(tostring(null)), tostring(1), tonumber("2")]
  }
}

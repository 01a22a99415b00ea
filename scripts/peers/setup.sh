#!/usr/bin/env bash
# Installs the tools that tfwave is compared with into DIR, and writes DIR/env.sh. Needs micromamba and python3.
#
# usage: scripts/peers/setup.sh DIR [CONDA_PACKAGE...]     such as terraform-provider-google
#
# Then `. DIR/env.sh`. Providers come from a filesystem mirror, so nothing asks a registry.
set -euo pipefail

mkdir -p "${1:?usage: setup.sh DIR [CONDA_PACKAGE...]}"
dir=$(cd "$1" && pwd)
shift
"$(dirname "$0")/install-providers" "$dir" terraform=1.15.5 opentofu=1.11.5 terragrunt=1.0.6 "$@"
if [[ ! -x $dir/moto/bin/moto_server ]]; then
  python3 -m venv "$dir/moto"
  "$dir/moto/bin/pip" install --quiet --disable-pip-version-check 'moto[server]==5.2.7'
fi
ln -sf "$dir/moto/bin/moto_server" "$dir/bin/moto_server"
cat "$dir/providers.sh" - >"$dir/env.sh" <<END
export PATH="$dir/bin:\$PATH"
export CHECKPOINT_DISABLE=1 TF_IN_AUTOMATION=1 AWS_EC2_METADATA_DISABLED=true
END
echo ". $dir/env.sh"

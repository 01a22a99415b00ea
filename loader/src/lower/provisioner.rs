//! `provisioner` and `connection` blocks.

use tfwave_core::diagnostic::Code;
use tfwave_core::ir::{self, Provisioner};

use super::body::Meta;
use super::lowerer::{Lowerer, Scope};
use crate::syntax::{Block, Body};

const META: Meta = Meta { arguments: &["when", "on_failure"], blocks: &["connection", "lifecycle"] };

#[rustfmt::skip]
const CONNECTION_ARGUMENTS: &[&str] = &[
    "type", "user", "password", "host", "port", "timeout", "script_path", "target_platform", "private_key",
    "certificate", "host_key", "agent", "agent_identity", "proxy_scheme", "proxy_host", "proxy_port",
    "proxy_user_name", "proxy_user_password", "bastion_host", "bastion_host_key", "bastion_port", "bastion_user",
    "bastion_password", "bastion_private_key", "bastion_certificate", "https", "insecure", "cacert", "use_ntlm",
];

impl<'a, 's> Lowerer<'a, 's> {
    /// The `connection` and `provisioner` blocks of a resource or a `removed` block.
    pub fn provisioners(
        &mut self,
        outer: &Block<'s>,
        scope: Scope<'s>,
    ) -> (Option<ir::Body<'a>>, &'a [Provisioner<'a>]) {
        let scope = Scope { has_self: true, ..scope };
        let shared = outer.body.blocks_named("connection").next();
        let provisioners = self.each(outer.body.blocks_named("provisioner"), |this, block| {
            this.check_host(shared, block.body.blocks_named("connection").next());
            this.provisioner(block, scope)
        });
        let is_destroying = provisioners.iter().any(|provisioner| provisioner.on_destroy);
        (self.connection(outer, Scope { is_destroying, is_lazy: provisioners.is_empty(), ..scope }), provisioners)
    }

    /// A provisioner's own `connection` adds to its resource's.
    fn check_host(&mut self, shared: Option<&Block<'s>>, own: Option<&Block<'s>>) {
        let blocks = shared.into_iter().chain(own);

        if blocks.clone().all(|block| block.body.attribute("host").is_none()) {
            blocks.for_each(|block| _ = self.report.required(block, "host"));
        }
    }

    fn connection(&mut self, outer: &Block<'s>, scope: Scope<'s>) -> Option<ir::Body<'a>> {
        let block = self.report.single(outer, "connection")?;
        if !scope.is_lazy {
            self.report.allow_only(block, CONNECTION_ARGUMENTS, &[]);
        }
        self.foreign_body(block, &Meta::NONE, scope)
    }

    fn provisioner(&mut self, block: &Block<'s>, scope: Scope<'s>) -> Option<Provisioner<'a>> {
        let type_name = self.report.has_labels(block, 1).then(|| block.labels[0].text)?;
        self.refuse_reserved_blocks(block, &["lifecycle"]);
        let body = self.without_meta(block, &META);
        self.check_provisioner(block, body);
        let on_destroy = self.choice(block, "when", ["create", "destroy"]);
        let scope = Scope { is_destroying: on_destroy, ..scope };
        Some(Provisioner {
            type_name: self.arena.str(type_name),
            on_destroy,
            continue_on_failure: self.choice(block, "on_failure", ["fail", "continue"]),
            connection: self.connection(block, scope),
            body: self.foreign_body(block, &META, scope)?,
        })
    }

    /// Checks the argument names of the built-in provisioners. Any other name may be a plugin's.
    fn check_provisioner(&mut self, block: &Block<'s>, body: Body<'s>) {
        let label = block.labels[0];
        let (arguments, required): (&[&str], _) = match label.text {
            "local-exec" => (&["command", "interpreter", "working_dir", "environment", "quiet"], Some("command")),
            "remote-exec" => (&["inline", "script", "scripts"], None),
            "file" => (&["source", "content", "destination"], Some("destination")),
            "chef" | "habitat" | "puppet" | "salt-masterless" => {
                let detail = format!("Terraform 0.15 removed the `{}` provisioner.", label.text);
                return self.report.error(label.span, Code::UnknownProvisioner, detail);
            }
            _ => return,
        };
        let block = Block { body, ..*block };
        self.report.allow_only(&block, arguments, &[]);
        if let Some(required) = required {
            self.report.required(&block, required);
        }
    }
}

//! Plugin protocols 5 and 6: their calls, messages and encoding of values.

use tfwave_core::diagnostic::Code;

pub mod decode;
pub mod encode;
pub mod grpc;
pub mod messages;
#[cfg(test)]
mod tests;

use messages::Diagnostic;

/// The msgpack extension that holds a refined unknown, and the keys of its map.
mod refined {
    pub const EXTENSION: i8 = 12;
    pub const IS_NULL: u64 = 1;
    pub const PREFIX: u64 = 2;
    pub const LOWER_BOUND: u64 = 3;
    pub const UPPER_BOUND: u64 = 4;
    pub const MIN_LENGTH: u64 = 5;
    pub const MAX_LENGTH: u64 = 6;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protocol {
    V5 = 5,
    V6 = 6,
}

impl Protocol {
    pub fn numbered(number: u32) -> Option<Self> {
        [Self::V5, Self::V6].into_iter().find(|protocol| *protocol as u32 == number)
    }
}

/// A call, by its names in protocols 5 and 6.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Method(&'static str, &'static str);

impl Method {
    pub const SCHEMA: Self = Self("GetSchema", "GetProviderSchema");
    pub const IDENTITY_SCHEMAS: Self = Self::named("GetResourceIdentitySchemas");
    pub const VALIDATE_PROVIDER: Self = Self("PrepareProviderConfig", "ValidateProviderConfig");
    pub const CONFIGURE: Self = Self("Configure", "ConfigureProvider");
    pub const VALIDATE_RESOURCE: Self = Self("ValidateResourceTypeConfig", "ValidateResourceConfig");
    pub const VALIDATE_DATA: Self = Self("ValidateDataSourceConfig", "ValidateDataResourceConfig");
    pub const VALIDATE_EPHEMERAL: Self = Self::named("ValidateEphemeralResourceConfig");
    pub const UPGRADE: Self = Self::named("UpgradeResourceState");
    pub const UPGRADE_IDENTITY: Self = Self::named("UpgradeResourceIdentity");
    pub const MOVE: Self = Self::named("MoveResourceState");
    pub const REFRESH: Self = Self::named("ReadResource");
    pub const PLAN: Self = Self::named("PlanResourceChange");
    pub const APPLY: Self = Self::named("ApplyResourceChange");
    pub const IMPORT: Self = Self::named("ImportResourceState");
    pub const READ_DATA: Self = Self::named("ReadDataSource");
    pub const OPEN: Self = Self::named("OpenEphemeralResource");
    pub const RENEW: Self = Self::named("RenewEphemeralResource");
    pub const CLOSE: Self = Self::named("CloseEphemeralResource");
    pub const STOP: Self = Self("Stop", "StopProvider");
    pub const VALIDATE_ACTION: Self = Self::named("ValidateActionConfig");
    pub const PLAN_ACTION: Self = Self::named("PlanAction");
    pub const CALL_FUNCTION: Self = Self::named("CallFunction");

    const fn named(name: &'static str) -> Self {
        Self(name, name)
    }

    pub fn name(self) -> &'static str {
        self.1
    }

    pub fn path(self, protocol: Protocol) -> String {
        match protocol {
            Protocol::V5 => format!("/tfplugin5.Provider/{}", self.0),
            Protocol::V6 => format!("/tfplugin6.Provider/{}", self.1),
        }
    }
}

/// Why a call has no answer.
#[derive(Clone, Debug)]
pub struct PluginError {
    pub code: Code,
    /// At least one of them is an error.
    pub diagnostics: Vec<Diagnostic>,
}

impl PluginError {
    pub fn new(code: Code, detail: impl Into<String>) -> Self {
        let said = Diagnostic { summary: code.summary().into(), detail: detail.into(), ..Diagnostic::default() };
        Self { code, diagnostics: vec![said] }
    }

    pub fn malformed(cause: impl std::fmt::Display) -> Self {
        Self::new(Code::MalformedProviderReply, format!("The reply cannot be read: {cause}."))
    }

    /// Passes warnings through, and fails if there is an error among them.
    pub fn check(diagnostics: Vec<Diagnostic>) -> Result<Vec<Diagnostic>, Self> {
        if diagnostics.iter().all(Diagnostic::is_warning) {
            Ok(diagnostics)
        } else {
            Err(Self { code: Code::FromProvider, diagnostics })
        }
    }
}

pub fn parse<M: prost::Message + Default>(reply: bytes::Bytes) -> Result<M, PluginError> {
    M::decode(reply).map_err(PluginError::malformed)
}

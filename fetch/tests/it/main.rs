mod credentials;
mod git;
mod machine;
mod modules;
mod providers;
mod server;

mod credentials;
mod git;
mod machine;
mod modules;
mod providers;
mod server;
mod tracked_files;

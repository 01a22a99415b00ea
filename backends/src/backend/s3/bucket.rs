//! A bucket in S3, and the keys that open it.

use tfwave_fetch::http::{Reply, Request, escape, escape_path};

use super::Session;
use super::service::{Keys, Service};
use crate::access::{ServiceReply, xml_text, xml_texts};
use crate::arguments::Arguments;
use crate::backend::names::{Listed, all_pages};
use crate::error::{Error, ErrorKind};

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Bucket {
    pub name: String,
    /// Its URL is the bucket's.
    s3: Service,
    pub(super) keys: Keys,
}

impl Bucket {
    pub fn new(session: &Session, arguments: Arguments<'_>) -> Result<Self, Error> {
        let name = arguments.required("bucket")?;
        if name.starts_with("arn:") || name.ends_with("--x-s3") {
            let problem = "is an access point or a directory bucket, which tfwave cannot read";
            return Err(arguments.invalid("bucket", problem));
        }
        let path_style = arguments.flag("use_path_style")?.or(arguments.flag("force_path_style")?);
        let s3 = session.services.s3.for_bucket(&name, path_style.unwrap_or_default());
        Ok(Self { name, s3, keys: session.keys()? })
    }

    pub fn url(&self, object: &str) -> String {
        format!("{}/{}", self.s3.url, escape_path(object))
    }

    pub fn send(&self, request: Request) -> Result<Reply, Error> {
        self.s3.send(request, &self.keys)
    }

    /// `None` if there is no such object.
    pub fn download(&self, request: Request) -> Result<Option<Reply>, Error> {
        let reply = self.send(request)?;
        match reply.status {
            200 => Ok(Some(reply)),
            404 if xml_text(&reply.body, "Code").as_deref() == Some("NoSuchKey") => Ok(None),
            _ => Err(self.error(&reply)),
        }
    }

    pub fn list(&self, prefix: &str) -> Result<Vec<Listed>, Error> {
        all_pages(|token| {
            let resume = token.map(|token| format!("continuation-token={}&", escape(token))).unwrap_or_default();
            let reply =
                self.send(Request::get(&format!("{}?{resume}list-type=2&prefix={}", self.url(""), escape(prefix))))?;
            if reply.status != 200 {
                return Err(self.error(&reply));
            }
            let texts = |name| xml_texts(&reply.body, name).ok_or_else(|| reply.malformed());
            let next = xml_text(&reply.body, "NextContinuationToken");
            let is_cut_short = xml_text(&reply.body, "IsTruncated").as_deref() == Some("true") && next.is_none();
            if is_cut_short || !reply.holds_element("ListBucketResult") {
                return Err(reply.malformed());
            }
            let mut tags = texts("ETag")?.into_iter();
            Ok((texts("Key")?.into_iter().map(|name| Listed { name, tag: tags.next() }).collect(), next))
        })
    }

    pub fn error(&self, reply: &Reply) -> Error {
        match (xml_text(&reply.body, "Code").as_deref(), reply.header("x-amz-bucket-region")) {
            (Some("NoSuchBucket"), _) => Error::new(ErrorKind::NoStore, "The bucket does not exist."),
            (_, Some(region)) if region != self.s3.region => {
                Error::configuration(format!("The bucket is in {region}, but `region` is {}.", self.s3.region))
            }
            (code, _) => reply.error(code),
        }
    }
}

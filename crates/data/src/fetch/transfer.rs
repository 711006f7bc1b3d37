//! Reading from an address as one stream, however often the connection is cut.

use std::io::{self, Read};
use std::ops::Range;

use ureq::http::header::{CONTENT_RANGE, ETAG};
use ureq::http::{HeaderMap, HeaderValue, Response, StatusCode};
use ureq::typestate::WithoutBody;
use ureq::{Agent, Body, RequestBuilder};

use super::client::client_for;
use super::retry::{Retries, Setback};
use crate::limits;

pub(super) struct Address {
    pub url: String,
    /// Sent to the URL's own host, and to none that it redirects to.
    pub token: Option<String>,
}

impl Address {
    /// What the server itself says of the file, rather than one that it redirects to.
    pub fn headers(&self, may_retry: bool) -> io::Result<HeaderMap> {
        let client = client_for(&self.url)?;
        let ask = || self.send(client.head(&self.url).config().max_redirects(0).build());
        let response = match may_retry {
            true => Retries::brief().until_done(ask),
            false => ask().map_err(Setback::into_error),
        };
        Ok(response?.into_parts().0.headers)
    }

    fn send(&self, mut request: RequestBuilder<WithoutBody>) -> Result<Response<Body>, Setback> {
        if let Some(token) = &self.token {
            request = request.header("Authorization", format!("Bearer {token}"));
        }
        let response = request.call()?;
        match response.status().as_u16() {
            ..400 => Ok(response),
            _ => Err(Setback::of_response(&response.into_parts().0)),
        }
    }
}

pub(super) struct Transfer<'a> {
    rest: Rest<'a>,
    body: Box<dyn Read>,
    retries: Retries<'a>,
}

impl<'a> Transfer<'a> {
    /// Begins to read the whole file, or some of its `bytes`.
    pub fn start(
        address: &'a Address,
        bytes: Option<Range<u64>>,
        mut retries: Retries<'a>,
    ) -> io::Result<Self> {
        let (position, end) = bytes.map_or((0, None), |bytes| (bytes.start, Some(bytes.end)));
        let client = client_for(&address.url)?;
        let mut rest = Rest { address, client, position, end, version: None };
        let body = retries.until_done(|| rest.request())?;
        Ok(Self { rest, body, retries })
    }

    /// How many bytes are still to come, if that is known.
    pub fn remaining(&self) -> Option<u64> {
        Some(self.rest.end?.saturating_sub(self.rest.position))
    }
}

impl Read for Transfer<'_> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let room = self.remaining().map_or(out.len(), |left| out.len().min(limits::length(left)));
        if room == 0 {
            return Ok(0);
        }
        loop {
            let cause = match self.body.read(&mut out[..room]) {
                Ok(0) if self.remaining().is_some() => "the file ends early".into(),
                Ok(length) => {
                    self.rest.position += length as u64;
                    self.retries.note_progress();
                    return Ok(length);
                }
                Err(cut) => format!("the connection was cut: {cut}"),
            };
            self.retries.wait_out(Setback::Passing(cause, None))?;
            self.body = self.retries.until_done(|| self.rest.request())?;
        }
    }
}

/// The part of a file that has not come yet.
struct Rest<'a> {
    address: &'a Address,
    client: Agent,
    position: u64,
    end: Option<u64>,
    /// The server's tag for the content that has come so far.
    version: Option<HeaderValue>,
}

impl Rest<'_> {
    /// A body that begins at the position.
    fn request(&mut self) -> Result<Box<dyn Read>, Setback> {
        let mut request = self.client.get(&self.address.url);
        if self.position > 0 || self.end.is_some() {
            let last = self.end.map_or(String::new(), |end| end.saturating_sub(1).to_string());
            request = request.header("Range", format!("bytes={}-{last}", self.position));
        }
        let (head, body) = self.address.send(request)?.into_parts();
        if let Some(version) = head.headers.get(ETAG)
            && self.version.get_or_insert_with(|| version.clone()) != version
        {
            return Err(Setback::Lasting("the file changed on the server meanwhile".into()));
        }
        // A server may ignore the range, and send everything.
        let (first, file_length) = match head.status {
            StatusCode::PARTIAL_CONTENT => {
                content_range(&head.headers).unwrap_or((self.position, None))
            }
            _ => (0, body.content_length()),
        };
        self.end = self.end.into_iter().chain(file_length).min();
        let Some(unwanted) = self.position.checked_sub(first) else {
            return Err(Setback::Lasting("the server sends another part of the file".into()));
        };
        let mut body = body.into_reader();
        io::copy(&mut (&mut body).take(unwanted), &mut io::sink()).map_err(ureq::Error::from)?;
        Ok(Box::new(body))
    }
}

/// The first byte's place and the file's length, from `bytes 5-7/11` or `bytes 5-7/*`.
fn content_range(headers: &HeaderMap) -> Option<(u64, Option<u64>)> {
    let range = headers.get(CONTENT_RANGE)?.to_str().ok()?.strip_prefix("bytes ")?;
    Some((range.split_once('-')?.0.parse().ok()?, range.split_once('/')?.1.parse().ok()))
}

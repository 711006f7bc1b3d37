//! Which failures of a request may pass, and how long to wait for that.

use std::io::{self, ErrorKind};
use std::time::{Duration, Instant, SystemTime};

use ureq::http::response::Parts;

use crate::Watcher;

/// Tries after the first, counted since the last byte came.
const RETRIES: u32 = 5;
/// Each wait is twice the one before.
const FIRST_WAIT: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(300);
/// For all the tries together, where nobody can see the waits or stop them.
const UNWATCHED_TIME: Duration = Duration::from_secs(20);

/// Why a request failed.
pub(super) enum Setback {
    Lasting(String),
    /// A busy server or a broken connection, with the wait that the server asks for.
    Passing(String, Option<Duration>),
    /// No connection was made: at the start, that is what being offline looks like.
    Unreachable(String),
}

impl Setback {
    pub fn of_response(head: &Parts) -> Self {
        let cause = format!("the server answers {}", head.status);
        match head.status.as_u16() {
            408 | 429 | 500 | 502 | 503 | 504 => Self::Passing(cause, retry_after(head)),
            _ => Self::Lasting(cause),
        }
    }

    pub fn into_error(self) -> io::Error {
        let (Self::Lasting(cause) | Self::Passing(cause, _) | Self::Unreachable(cause)) = self;
        io::Error::other(cause)
    }
}

/// The header holds either seconds or a date.
fn retry_after(head: &Parts) -> Option<Duration> {
    let value = head.headers.get("retry-after")?.to_str().ok()?;
    value.parse().map(Duration::from_secs).ok().or_else(|| {
        let date = httpdate::parse_http_date(value).ok()?;
        Some(date.duration_since(SystemTime::now()).unwrap_or_default())
    })
}

impl From<ureq::Error> for Setback {
    fn from(error: ureq::Error) -> Self {
        use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, UnexpectedEof};
        use ureq::Error::{ConnectionFailed, HostNotFound, Io, Timeout};
        use ureq::Timeout::{Connect, Resolve};
        let is_cut =
            |kind| matches!(kind, BrokenPipe | ConnectionAborted | ConnectionReset | UnexpectedEof);
        let cause = error.to_string();
        match error {
            Io(error) if is_cut(error.kind()) => Self::Passing(cause, None),
            Io(_) | HostNotFound | ConnectionFailed | Timeout(Resolve | Connect) => {
                Self::Unreachable(cause)
            }
            Timeout(_) => Self::Passing(cause, None),
            _ => Self::Lasting(cause),
        }
    }
}

/// The tries of one download.
pub(super) struct Retries<'a> {
    watcher: Watcher<'a>,
    failures: u32,
    has_begun: bool,
    deadline: Option<Instant>,
}

impl<'a> Retries<'a> {
    pub fn new(watcher: Watcher<'a>) -> Self {
        Self { watcher, failures: 0, has_begun: false, deadline: None }
    }

    /// For a small request that has no watcher.
    pub fn brief() -> Self {
        Self { deadline: Some(Instant::now() + UNWATCHED_TIME), ..Self::new(Watcher::NONE) }
    }

    pub fn note_progress(&mut self) {
        (self.failures, self.has_begun) = (0, true);
    }

    pub fn until_done<T>(
        &mut self,
        mut attempt: impl FnMut() -> Result<T, Setback>,
    ) -> io::Result<T> {
        loop {
            match attempt() {
                Ok(done) => return Ok(done),
                Err(setback) => self.wait_out(setback)?,
            }
        }
    }

    /// Returns when it is time to try again, or fails if that is of no use.
    pub fn wait_out(&mut self, setback: Setback) -> io::Result<()> {
        let (cause, asked) = match setback {
            Setback::Passing(cause, asked) => (cause, asked),
            Setback::Unreachable(cause) if self.has_begun => (cause, None),
            lasting => return Err(lasting.into_error()),
        };
        let wait = asked.unwrap_or(FIRST_WAIT * (1 << self.failures));
        let seconds = wait.as_secs_f64().ceil() as u64;
        let is_too_long = wait > LONGEST_WAIT
            || self.deadline.is_some_and(|deadline| Instant::now() + wait > deadline);
        if is_too_long && asked.is_some() {
            return Err(io::Error::other(format!("{cause}, and asks to wait {seconds} seconds")));
        }
        if is_too_long || self.failures == RETRIES {
            let tries = if self.failures == 0 { "try" } else { "tries" };
            return Err(io::Error::other(format!("{cause}, after {} {tries}", self.failures + 1)));
        }
        self.failures += 1;

        let start = Instant::now();
        while let Some(left) = wait.checked_sub(start.elapsed()) {
            (self.watcher.progress)("Waiting to try again", start.elapsed().as_secs(), seconds);
            self.watcher.check().map_err(io::Error::other)?;
            std::thread::sleep(left.min(Duration::from_millis(100)));
        }
        (self.watcher.progress)("Waiting to try again", seconds, seconds);
        Ok(())
    }
}

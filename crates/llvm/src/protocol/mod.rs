//! The conversation with the plugin.
//!
//! A message is its length and then that many 32-bit words. The plugin asks and lanefold answers;
//! each answer starts with a text that, unless it is empty, ends the compile.
//!
//! 1. The plugin says which shim and which LLVM it is. The answer names a pass to leave out,
//!    and lists the [`Hook`]s.
//! 2. At a hook it sends a whole function, in LLVM's own numbers. The answer lists edits.
//!
//! What lanefold does not model never leaves the compiler, so it cannot be lost.

mod edits;
mod environment;
mod function;
mod wire;

use std::io::{self, Read, Write};
use std::ops::Range;
use std::os::unix::net::UnixStream;
use std::sync::Arc;

use lanefold_mir::Function;
use lanefold_target::{Opcode, PhysReg, RegClass};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;

use crate::plugin::shim_version;
use crate::{Error, Result};
use environment::Recent;
pub use environment::Stated;
use function::Index;
use wire::{Reader, Writer};

/// Where a hook stands to one of LLVM's passes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Just before it.
    Before,
    /// In its place.
    Instead,
    /// In its place, but only where that lets the hook share the visit of the one before it.
    Bridge,
    /// Just after it.
    After,
}

/// What a hook may edit. The less, the more of LLVM's analyses stay valid.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reach {
    /// It only looks.
    Nothing,
    /// Instructions, virtual registers and live-ins.
    Instructions,
    /// Blocks and their successors too.
    Blocks,
}

/// A place in LLVM's pipeline at which each function is sent over.
#[derive(Clone, Debug)]
pub struct Hook {
    /// The pass, as `-stop-before` names it. The hook is at each of its instances.
    pub pass: &'static str,
    /// Where the hook stands to it.
    pub side: Side,
    /// Its name for `-time-passes` and `-opt-bisect-limit`.
    pub title: String,
    /// What it may edit.
    pub reach: Reach,
    /// Whether `optnone` and `-opt-bisect-limit` skip it.
    pub is_optional: bool,
}

/// A function at some hooks. The compiler waits for an answer.
///
/// Hooks share a visit if none of LLVM's passes runs between them and they are alike in
/// [`reach`](Hook::reach) and [`is_optional`](Hook::is_optional).
#[derive(Clone, Debug)]
pub struct Visit {
    /// Each hook's position in the list that was installed, and the instance of its pass.
    pub hooks: Vec<(usize, u32)>,
    /// The function. Its virtual registers have LLVM's numbers, and the source offset of an
    /// instruction is its place in the function, counted from 1.
    pub function: Function,
    /// What a MIR file would have to say to give it the same environment.
    pub stated: Arc<Stated>,
}

/// One pipeline of one compiler.
pub struct Connection {
    /// Whether it runs above `-O0`.
    pub optimizes: bool,
    /// The compiler's `-amdgpu-remove-redundant-endcf`.
    pub removes_redundant_endcf: bool,
    /// One of LLVM's passes that is left out, if any.
    pub(crate) skipped: &'static str,
    triple: String,
    stream: UnixStream,
    request: Vec<u8>,
    /// The place of the last request in `request`.
    words: Range<usize>,
    index: Index,
    reaches: Vec<Reach>,
    recent: Recent,
}

impl Connection {
    /// Reads the plugin's greeting, and refuses one that this lanefold cannot work with.
    pub fn open(stream: UnixStream) -> Result<Connection> {
        // Once glibc has freed a block this large, it keeps smaller ones for reuse. Otherwise the
        // pages of each function would be faulted in afresh.
        drop(std::hint::black_box(Vec::<u8>::with_capacity(24 << 20)));
        let mut this = Connection {
            skipped: "",
            triple: String::new(),
            optimizes: false,
            removes_redundant_endcf: true,
            stream,
            request: vec![0; 1 << 18],
            words: 0..0,
            index: Index::default(),
            reaches: Vec::new(),
            recent: Recent::default(),
        };
        let words = this.receive()?.ok_or_else(|| Error::new("the plugin hung up"))?;
        let mut greeting = Reader(&this.request[words]);
        if greeting.text() != shim_version() {
            return Err(this.refuse(
                "this plugin was built by another version of lanefold; use the path that \
                 `lanefold plugin-path` prints now",
            ));
        }
        this.triple = greeting.text().into_owned();
        this.optimizes = greeting.flag();
        this.removes_redundant_endcf = greeting.flag();
        let known = [Opcode::all().count(), PhysReg::all().count() + 1, RegClass::all().count()];
        if known.iter().any(|&count| greeting.count() != count) {
            return Err(this.refuse(
                "this compiler's AMDGPU opcodes or registers are not those of the LLVM 22 release; \
                 install clang-22 and llvm-22",
            ));
        }
        Ok(this)
    }

    /// Answers the greeting.
    pub fn install(&mut self, hooks: &[Hook]) -> Result<()> {
        self.reaches = hooks.iter().map(|hook| hook.reach).collect();
        let mut out = Self::reply("");
        out.text(self.skipped);
        out.count(hooks.len());
        for hook in hooks {
            out.text(hook.pass);
            out.text(&hook.title);
            out.put([hook.side as u32, hook.reach as u32, hook.is_optional.into()]);
        }
        self.send(out)
    }

    /// Waits for the next function; there is none once the compiler has finished.
    pub fn next_visit(&mut self) -> Result<Option<Visit>> {
        let Some(words) = self.receive()? else { return Ok(None) };
        self.words = words.clone();
        let read = function::read(
            Reader(&self.request[words]),
            &self.triple,
            &mut self.recent,
            &mut self.index,
        );
        let mut visit = read.map_err(|cause| self.refuse(cause))?;
        if self.reaches[visit.hooks[0].0] != Reach::Nothing {
            visit.function.forget_edits();
        }
        Ok(Some(visit))
    }

    /// Answers the last visit with its function as it is now.
    pub fn answer(&mut self, visit: &Visit) -> Result<()> {
        let mut out = Self::reply("");
        let (request, reach) = (&self.request[self.words.clone()], self.reaches[visit.hooks[0].0]);
        if reach != Reach::Nothing {
            edits::write(&mut out, request, &self.index, &visit.function, reach)
                .map_err(|cause| self.refuse(cause))?;
        }
        out.put([edits::DONE]);
        self.send(out)
    }

    /// Answers by ending the compile. The compiler prints `cause`, and the function that it is at.
    pub fn refuse(&mut self, cause: impl std::fmt::Display) -> Error {
        let cause = cause.to_string();
        self.send(Self::reply(&cause)).err().unwrap_or(Error::new(cause))
    }

    fn reply(refusal: &str) -> Writer {
        let mut out = Writer::default();
        out.put([0]);
        out.text(refusal);
        out
    }

    fn send(&mut self, Writer(mut bytes): Writer) -> Result<()> {
        let words = (bytes.len() / 4 - 1) as u32;
        bytes[..4].copy_from_slice(&words.to_ne_bytes());
        self.stream.write_all(&bytes).map_err(Error::cannot("answer the plugin"))
    }

    /// Reads a request, and gives the place of its words.
    fn receive(&mut self) -> Result<Option<Range<usize>>> {
        let (mut received, mut end) = (0, 4);
        while received < end {
            // Asleep in `read`, this thread would also be woken when the plugin takes in an answer.
            let mut wanted = [PollFd::new(&self.stream, PollFlags::IN)];
            let count = retry_on_intr(|| poll(&mut wanted, None))
                .map_err(io::Error::from)
                .and_then(|_| self.stream.read(&mut self.request[received..]))
                .map_err(Error::cannot("hear the plugin"))?;
            if count == 0 {
                return Ok(None);
            }
            received += count;
            if let Some(words) = self.request[..received].first_chunk() {
                end = 4 + 4 * u32::from_ne_bytes(*words) as usize;
                self.request.resize(end.max(self.request.len()), 0);
            }
        }
        Ok(Some(4..end))
    }
}

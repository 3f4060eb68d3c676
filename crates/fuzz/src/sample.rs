//! One function as text, with all that is needed to run passes on it.

use lanefold_mir::{Document, Function, MirFile, Style, verify};
use lanefold_opt::Pass;

use crate::Gpu;

/// A MIR file with one function, and the passes that suit it.
#[derive(Clone, Debug)]
pub struct Sample {
    /// The seed that it comes from.
    pub seed: u64,
    /// Its GPU.
    pub gpu: Gpu,
    /// The passes to run, in order.
    pub passes: Vec<Pass>,
    /// The document up to and including the line `body: |`.
    pub header: String,
    /// The lines of its body.
    pub body: String,
}

impl Sample {
    /// The whole document.
    pub fn text(&self) -> String {
        format!("{}{}...\n", self.header, self.body)
    }

    /// The flags that run its passes, for llc or `lanefold opt`.
    pub fn command_line(&self) -> String {
        let passes: Vec<_> = self.passes.iter().map(|pass| pass.name()).collect();
        format!("{} -run-pass={}", self.gpu, passes.join(","))
    }

    fn with_document<T>(&self, use_it: impl FnOnce(Document) -> T) -> Result<T, String> {
        let (text, flags) = (self.text(), self.gpu.flags());
        let document = MirFile::open(&text, &flags).and_then(|file| file.read_function(0));
        document.map(use_it).map_err(|error| error.to_string())
    }

    /// Its function, if the reader and the verifier accept it.
    pub fn function(&self) -> Result<Function, String> {
        let function = self.with_document(|document| document.function)?;
        verify(&function).map_err(|fault| fault.cause)?;
        Ok(function)
    }

    /// The same with the code of `function`, which has the same stack objects.
    pub fn with_code(&self, function: &Function) -> Sample {
        let empty = Sample { body: String::new(), ..self.clone() };
        let mut printed = String::new();
        let print = |mut document: Document| {
            document.function = function.clone();
            document.print(&mut printed, Style::Simplified)
        };
        empty.with_document(print).expect("the header has been read before");
        let lines = printed.lines().skip_while(|line| !line.starts_with("body:")).skip(1);
        let code = lines.filter(|line| !matches!(line.trim(), "" | "..."));
        Sample { body: code.map(|line| readable_by_llc(line) + "\n").collect(), ..empty }
    }

    /// How many instructions and labels it has.
    pub fn size(&self) -> usize {
        self.body.lines().filter(|line| !line.contains("liveins:")).count()
    }
}

/// llc prints `$vcc_lo` as the implicit operand of a wave32 instruction, but reads only `$vcc`.
fn readable_by_llc(line: &str) -> String {
    let widen = |operand: &str| match operand.trim_start().starts_with("implicit") {
        true if !line.contains("S_ENDPGM") => operand.replace("$vcc_lo", "$vcc"),
        _ => operand.to_owned(),
    };
    line.split(',').map(widen).collect::<Vec<_>>().join(",")
}

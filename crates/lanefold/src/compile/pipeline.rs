//! Which of lanefold's passes run where in LLVM's pipeline, and running them for the plugin.

use std::collections::HashMap;
use std::str::FromStr;

use lanefold_llvm::{Connection, Error, Hook, Reach, Result, Side};
use lanefold_mir::print_instruction;
use lanefold_opt::{DisabledRules, Log, Pass, Settings};
use lanefold_target::UnknownName;

use super::Rewrite;

/// The passes that take the place of LLVM's unless others are asked for.
const DEFAULT: [Pass; 5] = [
    Pass::FoldOperands,
    Pass::ShrinkInstructions,
    Pass::LowerControlFlow,
    Pass::OptimizeExecMaskingPreRa,
    Pass::OptimizeExecMasking,
];

/// A place for passes that replace none of LLVM's. All come before waits and hazard fixes are
/// inserted.
struct Point {
    name: &'static str,
    /// The pass of LLVM's that it follows.
    after: &'static str,
    /// Which instance of that. Counting them would go wrong under `-start-before`.
    is_allocated: bool,
    /// The passes that suit the code there.
    takes: &'static [Pass],
}

const POINTS: [Point; 3] = [
    Point {
        name: "ssa",
        after: "si-shrink-instructions",
        is_allocated: false,
        takes: &[
            Pass::FoldOperands,
            Pass::DeadCodeElimination,
            Pass::Combine,
            Pass::ShrinkInstructions,
        ],
    },
    Point {
        name: "allocated",
        after: "si-shrink-instructions",
        is_allocated: true,
        takes: &[Pass::DeadCodeElimination, Pass::ShrinkInstructions, Pass::Masks, Pass::Encodings],
    },
    Point {
        name: "scheduled",
        after: "xray-instrumentation",
        is_allocated: true,
        takes: &[Pass::ShrinkInstructions, Pass::Encodings],
    },
];

#[derive(Clone, Debug)]
struct Stage {
    pass: Pass,
    hook: Hook,
    /// If it runs only before register allocation or only after it, which.
    is_allocated: Option<bool>,
}

/// The passes that the plugin runs.
///
/// It is parsed from a list such as `si-fold-operands,dead-mi-elimination@ssa`: a plain name
/// replaces LLVM's pass of that name, and one with `@` runs at that point. `default` stands for
/// [`Pipeline::default`], and `none` for nothing.
#[derive(Clone, Debug)]
pub struct Pipeline {
    stages: Vec<Stage>,
    disabled: DisabledRules,
}

impl Default for Pipeline {
    fn default() -> Pipeline {
        let mut pipeline = Pipeline { stages: Vec::new(), disabled: DisabledRules::default() };
        pipeline.add_default();
        pipeline
    }
}

impl FromStr for Pipeline {
    type Err = Error;

    fn from_str(list: &str) -> Result<Pipeline> {
        let mut pipeline = Pipeline { stages: Vec::new(), disabled: DisabledRules::default() };
        for entry in list.split(',').map(str::trim).filter(|entry| !entry.is_empty()) {
            match entry.split_once('@') {
                None if entry == "default" => pipeline.add_default(),
                None => pipeline.replace(entry.parse().map_err(Error::new)?, Side::Instead),
                Some((pass, point)) => pipeline.add_at(pass.parse().map_err(Error::new)?, point)?,
            }
        }
        Ok(pipeline)
    }
}

fn hook(pass: Pass, side: Side) -> Hook {
    let lowers = pass == Pass::LowerControlFlow;
    Hook {
        pass: pass.name(),
        side,
        title: pass.name().into(),
        reach: if lowers { Reach::Blocks } else { Reach::Instructions },
        is_optional: !lowers,
    }
}

impl Pipeline {
    /// The pipeline that `LANEFOLD_PASSES` lists, or else the default.
    pub fn from_environment() -> Result<Pipeline> {
        match std::env::var_os("LANEFOLD_PASSES").filter(|list| !list.is_empty()) {
            Some(list) => {
                list.to_string_lossy().parse().map_err(Error::cannot("use LANEFOLD_PASSES"))
            }
            None => Ok(Pipeline::default()),
        }
    }

    /// The same passes, with the rules of `disabled` switched off.
    pub fn without(self, disabled: DisabledRules) -> Pipeline {
        Pipeline { disabled, ..self }
    }

    /// The same passes, without the rules that `LANEFOLD_DISABLE_RULE` lists.
    pub fn without_rules_of_environment(self) -> Result<Pipeline> {
        let list = std::env::var_os("LANEFOLD_DISABLE_RULE").unwrap_or_default();
        let disabled = list.to_string_lossy().parse();
        Ok(self.without(disabled.map_err(Error::cannot("use LANEFOLD_DISABLE_RULE"))?))
    }

    fn add_default(&mut self) {
        DEFAULT.into_iter().for_each(|pass| self.replace(pass, Side::Instead));
        // It alone stands between the last folding and the first shrinking, so taking it over
        // there saves sending each function twice.
        self.replace(Pass::DeadCodeElimination, Side::Bridge);
        let hook = Hook { pass: POINTS[0].after, ..hook(Pass::Combine, Side::Before) };
        self.stages.push(Stage { pass: Pass::Combine, hook, is_allocated: Some(false) });
        self.add_after(Pass::Masks, &POINTS[1]);
        // After scheduling it would save a little more, but need a trip of its own.
        self.add_after(Pass::Encodings, &POINTS[1]);
    }

    fn replace(&mut self, pass: Pass, side: Side) {
        let is_listed =
            self.stages.iter().any(|stage| stage.pass == pass && stage.hook.side == side);
        if pass != Pass::None && !is_listed {
            self.stages.push(Stage { pass, hook: hook(pass, side), is_allocated: None });
        }
    }

    fn add_at(&mut self, pass: Pass, name: &str) -> Result<()> {
        let point = POINTS.iter().find(|point| point.name == name).ok_or_else(|| {
            Error::new(UnknownName::new("point", name, POINTS.map(|point| point.name)))
        })?;
        if pass != Pass::None && !point.takes.contains(&pass) {
            return Err(Error::new(format_args!("`{pass}` cannot run at `{name}`")));
        }
        self.add_after(pass, point);
        Ok(())
    }

    fn add_after(&mut self, pass: Pass, point: &Point) {
        let title = format!("{pass}@{}", point.name);
        let hook = Hook { pass: point.after, title, ..hook(pass, Side::After) };
        self.stages.push(Stage { pass, hook, is_allocated: Some(point.is_allocated) });
    }

    /// Optimizes each function that the plugin sends, until the compiler has finished. Gives the
    /// log of each function, by name.
    ///
    /// `observe` is given each run of a pass.
    pub fn serve(
        &self,
        mut connection: Connection,
        observe: Option<&dyn Fn(Rewrite)>,
    ) -> Result<HashMap<String, Log>> {
        let is_wanted = |stage: &&Stage| connection.optimizes || !stage.hook.is_optional;
        let stages: Vec<_> = self.stages.iter().filter(is_wanted).collect();
        connection.install(&Vec::from_iter(stages.iter().map(|stage| stage.hook.clone())))?;

        let remove_redundant_endcf = connection.optimizes && connection.removes_redundant_endcf;
        let settings =
            Settings { remove_redundant_endcf, disabled: self.disabled, waits_come_later: true };
        let mut logs = HashMap::new();
        while let Some(mut visit) = connection.next_visit()? {
            let function = &mut visit.function;
            let new_log = || Log::new(false).measuring(true);
            let log = logs.entry(function.name.clone()).or_insert_with(new_log);
            for &(number, instance) in &visit.hooks {
                let Stage { pass, hook, is_allocated } = stages[number];
                if *is_allocated == Some(!function.environment.properties.no_vregs) {
                    continue;
                }
                let before = observe.map(|_| function.clone());
                pass.run_with(function, log, settings);
                if let Some(inst) = pass.left_unlowered(function) {
                    let left = print_instruction(function, inst);
                    return Err(connection.refuse(format_args!("cannot lower `{left}`")));
                }
                if let Some((observe, before)) = observe.zip(before) {
                    let pass = hook.title.clone();
                    let instance = if is_allocated.is_some() { 0 } else { instance };
                    observe(Rewrite { pass, instance, before, after: function.clone() });
                }
            }
            connection.answer(&visit)?;
        }
        Ok(logs)
    }
}

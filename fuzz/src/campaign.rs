//! The coverage-guided run of one test. It goes on after a finding, and reports all at its end.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, thread};

use crate::coverage::{self, Trace};
use crate::mutate::mutate;
use crate::random::Random;
use crate::stretch::stretched;

const MAX_KEPT_BYTES: usize = 4096;
/// The numbers of repetitions of a stretched part. Each is compared with four times as many.
const REPETITIONS: [usize; 3] = [30, 120, 500];
/// The limit on the growth of steps per byte in that comparison. Quadratic work grows by 4.
const MAX_SLOWDOWN: f64 = 2.5;
const MIN_SLOW_STEPS: u64 = 20_000_000;

/// The source location and the message of the last panic.
static PANIC: Mutex<(String, String)> = Mutex::new((String::new(), String::new()));

pub(crate) fn passes(check: &dyn Fn(&[u8]), input: &[u8]) -> bool {
    panic::catch_unwind(AssertUnwindSafe(|| check(input))).is_ok()
}

pub(crate) struct Campaign<'a> {
    check: &'a dyn Fn(&[u8]),
    corpus: Vec<Vec<u8>>,
    random: Random,
    /// The file that holds the current input, in case it overflows the stack or hangs.
    file: File,
    path: PathBuf,
    inputs: u64,
    /// The fault at each location, and the shortest input that causes it.
    findings: BTreeMap<String, (String, Vec<u8>)>,
}

impl<'a> Campaign<'a> {
    pub(crate) fn new(corpus: Vec<Vec<u8>>, random: Random, check: &'a dyn Fn(&[u8])) -> Self {
        let directory = env::var_os("FUZZ_DIR").map_or_else(env::temp_dir, PathBuf::from);
        let path = directory.join(thread::current().name().unwrap_or("input"));
        let file = File::create(&path).expect("the directory is writable");
        Self {
            check,
            corpus,
            random,
            file,
            path,
            inputs: 0,
            findings: BTreeMap::new(),
        }
    }

    pub(crate) fn run(mut self, time: Duration) {
        let began = Instant::now();
        let mut stretching = Duration::ZERO;
        let previous_hook = panic::take_hook();
        panic::set_hook(Box::new(|panic| {
            let location = panic.location().map(ToString::to_string);
            let message = panic.payload_as_str().unwrap_or_default().to_owned();
            *PANIC.lock().unwrap() = (location.unwrap_or_default(), message);
        }));
        for sample in self.corpus.clone() {
            self.attempt(&sample);
        }
        while began.elapsed() < time {
            if stretching < began.elapsed() / 3 {
                let start = Instant::now();
                self.try_stretched();
                stretching += start.elapsed();
            } else {
                self.try_mutation();
            }
        }
        panic::set_hook(previous_hook);
        self.report();
    }

    fn try_mutation(&mut self) {
        let input = mutate(&self.corpus, &mut self.random);
        if self.attempt(&input).is_some_and(|trace| trace.is_new) && input.len() <= MAX_KEPT_BYTES {
            self.corpus.push(input);
        }
    }

    fn try_stretched(&mut self) {
        let seed = Random(self.random.below(u32::MAX as usize) as u64);
        let input = self.random.pick(&self.corpus);
        let count = *self.random.pick(&REPETITIONS);
        let [short, long] = [count, 4 * count].map(|count| stretched(input, seed.clone(), count));
        let slow = self.attempt(&long);
        let Some(slow) = slow.filter(|trace| trace.steps >= MIN_SLOW_STEPS) else {
            return;
        };
        let Some(quick) = self.attempt(&short) else {
            return;
        };
        let rate = |trace: &Trace, input: &[u8]| trace.steps as f64 / input.len() as f64;
        if rate(&slow, &long) > MAX_SLOWDOWN * rate(&quick, &short) {
            let from = (short.len(), quick.steps);
            let to = (long.len(), slow.steps);
            let growth = format!("bytes and steps grow from {from:?} to {to:?}");
            self.record_finding(format!("branch {}", slow.busiest), growth, &long);
        }
    }

    /// Runs the check on one input, and returns its trace. A panic is recorded as a finding.
    fn attempt(&mut self, input: &[u8]) -> Option<Trace> {
        let saved = self.file.write_all_at(input, 0);
        let saved = saved.and_then(|()| self.file.set_len(input.len() as u64));
        saved.expect("the file is writable");
        self.inputs += 1;
        let mut has_passed = false;
        let trace = coverage::trace(|| has_passed = passes(self.check, input));
        if !has_passed {
            let (location, message) = PANIC.lock().unwrap().clone();
            self.record_finding(location, message, input);
        }
        has_passed.then_some(trace)
    }

    fn record_finding(&mut self, location: String, fault: String, input: &[u8]) {
        let known = self.findings.get(&location);
        if known.is_none_or(|(_, shortest)| input.len() < shortest.len()) {
            self.findings.insert(location, (fault, input.to_vec()));
        }
    }

    fn report(self) {
        let kept = self.corpus.len();
        let branches = coverage::branches_reached();
        println!("{} inputs, {kept} kept, {branches} branches", self.inputs);
        fs::remove_file(&self.path).expect("it was created");
        for (number, (location, (fault, input))) in self.findings.iter().enumerate() {
            let path = self.path.with_extension(number.to_string());
            fs::write(&path, input).expect("the directory is writable");
            println!("{location}: {fault:.300}\n  on {}", path.display());
        }
        assert!(self.findings.is_empty(), "see the findings above");
    }
}

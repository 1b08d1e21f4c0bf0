//! The long run of one test, which goes on past a find and reports all at its end.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::panic::{self, AssertUnwindSafe};
use std::path::PathBuf;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, thread};

use crate::coverage::{self, Trace};
use crate::mutate::mutant;
use crate::random::Random;
use crate::stretch::stretched;

const MAX_KEPT_BYTES: usize = 4096;
/// Of a part that is stretched. Each is compared with four times as many.
const REPETITIONS: [usize; 3] = [30, 120, 500];
/// Work that is quadratic takes four times the steps for each byte of the longer input.
const MAX_SLOWDOWN: f64 = 2.5;
const MIN_SLOW_STEPS: u64 = 20_000_000;

/// The place and the message of the last panic.
static PANIC: Mutex<(String, String)> = Mutex::new((String::new(), String::new()));

pub(crate) fn passes(check: &dyn Fn(&[u8]), input: &[u8]) -> bool {
    panic::catch_unwind(AssertUnwindSafe(|| check(input))).is_ok()
}

pub(crate) struct Campaign<'a> {
    check: &'a dyn Fn(&[u8]),
    corpus: Vec<Vec<u8>>,
    random: Random,
    /// Holds the input that is being tried, in case it overflows the stack or hangs.
    current: (PathBuf, File),
    inputs: u64,
    /// By place: what went wrong there, and the shortest input that does it.
    finds: BTreeMap<String, (String, Vec<u8>)>,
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
            current: (path, file),
            inputs: 0,
            finds: BTreeMap::new(),
        }
    }

    pub(crate) fn run(mut self, time: Duration) {
        let (began, mut stretching) = (Instant::now(), Duration::ZERO);
        let usual = panic::take_hook();
        panic::set_hook(Box::new(|panic| {
            let place = panic.location().map(ToString::to_string);
            let message = panic.payload_as_str().unwrap_or_default().to_owned();
            *PANIC.lock().unwrap() = (place.unwrap_or_default(), message);
        }));
        let samples = self.corpus.clone();
        samples.iter().for_each(|sample| _ = self.attempt(sample));
        while began.elapsed() < time {
            if stretching < began.elapsed() / 3 {
                let start = Instant::now();
                self.try_stretched();
                stretching += start.elapsed();
            } else {
                self.try_mutant();
            }
        }
        panic::set_hook(usual);
        self.report();
    }

    fn try_mutant(&mut self) {
        let input = mutant(&self.corpus, &mut self.random);
        if self.attempt(&input).is_some_and(|it| it.is_new) && input.len() <= MAX_KEPT_BYTES {
            self.corpus.push(input);
        }
    }

    fn try_stretched(&mut self) {
        let seed = Random(self.random.below(u32::MAX as usize) as u64);
        let (input, count) = (
            self.random.pick(&self.corpus),
            self.random.pick(&REPETITIONS),
        );
        let [short, long] = [*count, 4 * count].map(|it| stretched(input, seed.clone(), it));
        let Some(slow) = self.attempt(&long).filter(|it| it.steps >= MIN_SLOW_STEPS) else {
            return;
        };
        let Some(quick) = self.attempt(&short) else {
            return;
        };
        let rate = |trace: &Trace, input: &[u8]| trace.steps as f64 / input.len() as f64;
        if rate(&slow, &long) > MAX_SLOWDOWN * rate(&quick, &short) {
            let (from, to) = ((short.len(), quick.steps), (long.len(), slow.steps));
            let growth = format!("bytes and steps grow from {from:?} to {to:?}");
            self.note(format!("branch {}", slow.busiest), growth, &long);
        }
    }

    /// `None` if it panics.
    fn attempt(&mut self, input: &[u8]) -> Option<Trace> {
        let file = &self.current.1;
        let saved = (file.write_all_at(input, 0)).and_then(|()| file.set_len(input.len() as u64));
        saved.expect("the file is writable");
        self.inputs += 1;
        let mut has_passed = false;
        let trace = coverage::trace(|| has_passed = passes(self.check, input));
        if !has_passed {
            let (place, message) = PANIC.lock().unwrap().clone();
            self.note(place, message, input);
        }
        has_passed.then_some(trace)
    }

    fn note(&mut self, place: String, fault: String, input: &[u8]) {
        if self
            .finds
            .get(&place)
            .is_none_or(|it| input.len() < it.1.len())
        {
            self.finds.insert(place, (fault, input.to_vec()));
        }
    }

    fn report(self) {
        let (inputs, kept, branches) =
            (self.inputs, self.corpus.len(), coverage::branches_reached());
        println!("{inputs} inputs, {kept} kept, {branches} branches");
        fs::remove_file(&self.current.0).expect("it was created");
        for (number, (place, (fault, input))) in self.finds.iter().enumerate() {
            let path = self.current.0.with_extension(number.to_string());
            fs::write(&path, input).expect("the directory is writable");
            println!("{place}: {fault:.300}\n  on {}", path.display());
        }
        assert!(self.finds.is_empty(), "see the finds above");
    }
}

//! Coverage: how often each line, each outcome of a test and each function of a file has run.
//!
//! The counts are exact, since they come from [probes](gibbous_bytecode::probes). At the end they become an LCOV report, which is
//! added to what each output file has already. That is how several runs, and child processes, merge.

mod filter;
mod page;
mod source;
mod store;
mod summary;
mod tracker;

use std::cell::RefCell;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::Arc;

use gibbous_vm::api::{Call, Reports, Settings, stdio};
use gibbous_vm::observation::Counts;
use tempfile::TempPath;

use self::filter::Filter;
use self::store::Store;
use self::tracker::Tracker;
use crate::Outcome;
use crate::source::Quoter;

pub struct Coverage {
    tracker: Rc<RefCell<Tracker>>,
    counts: Arc<Counts>,
    /// Names are shown from here.
    folder: PathBuf,
    stores: Vec<Store>,
    /// For a summary: where this process and its children gather their counts.
    gathered: Option<(Store, TempPath)>,
}

impl Coverage {
    /// None if no coverage is asked for.
    pub fn start(call: &Call, reports: &Reports, quoter: &Quoter) -> Outcome<Option<Coverage>> {
        let (is_inherited, mut inherited) =
            (reports.inherits_coverage && reports.coverage.is_empty(), Reports::default());
        for option in
            std::env::var(Settings::COVERAGE_VARIABLE).ok().filter(|_| is_inherited).unwrap_or_default().lines()
        {
            inherited.apply(option.as_bytes())?;
        }
        let reports = if is_inherited { &inherited } else { reports };
        if reports.coverage.is_empty() {
            let has_patterns = !reports.included.is_empty() || !reports.excluded.is_empty();
            return if has_patterns {
                Err("'--coverage-include' and '--coverage-exclude' need '--coverage'".into())
            } else {
                Ok(None)
            };
        }
        let failure = |error| format!("cannot measure coverage: {error}");
        let folder = std::env::current_dir().map_err(failure)?;
        let filter = Filter::new(&folder, &reports.included, &reports.excluded)?;
        let mut stores = reports
            .coverage
            .files
            .iter()
            .map(|file| Store::open(&folder.join(file), is_inherited))
            .collect::<Outcome<Vec<_>>>()?;
        // One file may have been named in two ways.
        stores.sort_by(|first, second| first.path.cmp(&second.path));
        stores.dedup_by(|first, second| first.path == second.path);
        let gathered = reports.coverage.terminal.then(|| {
            let file =
                tempfile::Builder::new().prefix("gibbous-coverage-").suffix(".info").tempfile().map_err(failure)?;
            Outcome::Ok((Store::open(file.path(), false)?, file.into_temp_path()))
        });
        let (counts, tracker) =
            (Arc::new(Counts::new().map_err(failure)?), Rc::new(RefCell::new(Tracker::new(filter, quoter.clone()))));
        let coverage = Coverage {
            tracker: tracker.clone(),
            counts: counts.clone(),
            folder,
            stores,
            gathered: gathered.transpose()?,
        };
        call.vm().probe(counts, move |chunk| tracker.borrow_mut().track(chunk));
        Ok(Some(coverage))
    }

    fn all_stores(&self) -> impl Iterator<Item = &Store> {
        self.stores.iter().chain(self.gathered.iter().map(|gathered| &gathered.0))
    }

    /// They work in any folder.
    pub fn options_for_children(&self) -> Vec<String> {
        let files = self.all_stores().filter_map(|store| Some(format!("--coverage={}", store.path.to_str()?)));
        let files = Vec::from_iter(files);
        if files.is_empty() { files } else { [files, self.tracker.borrow().filter.options()].concat() }
    }

    pub fn finish(self, is_parent: bool) -> Outcome {
        let report = self.tracker.borrow().report(&self.counts);
        let reports = std::iter::repeat_n(report, self.all_stores().count());
        let merged = Vec::from_iter(self.all_stores().zip(reports).map(|(store, own)| store.add(own, &self.folder)));
        match (self.gathered, merged.last()) {
            (Some(_), Some(Ok(all))) if is_parent => stdio::write_error(summary::text(all, &self.folder).as_bytes()),
            (Some((_, mut file)), _) if !is_parent => file.disable_cleanup(true),
            _ => {}
        }
        merged.into_iter().try_for_each(|outcome| outcome.map(drop))
    }
}

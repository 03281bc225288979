//! Decides which files a question needs. Company facts answer most; segments, a company's own concepts, debt and
//! whatever the SEC has not yet added to them are in the filings.

use chrono::{NaiveDate, TimeDelta};

use super::{
    Answer, Books, Held, NoFigure, Period, Question, Split, Time, refuse,
    report::{is_annual, is_periodic},
};

/// How many of the newest filings are tried, to learn the calendar of a company that has no company facts.
const TRIES: usize = 6;
/// How far a filing's period may be from where the calendar expects it. Quarters of 12 and 16 weeks are uneven.
const NEAR: TimeDelta = TimeDelta::days(40);
const YEAR: TimeDelta = TimeDelta::days(365);
const QUARTER: TimeDelta = TimeDelta::days(91);

/// Before this, a filing's tags were in files of their own, which are not read.
const FIRST_INLINE: NaiveDate = NaiveDate::from_ymd_opt(2019, 1, 1).expect("a real day");
/// The taxonomies that company facts have.
const STANDARDS: [&str; 4] = ["us-gaap", "ifrs-full", "dei", "srt"];

/// Where facts come from. It gives nothing that was filed or uploaded after `as_of`, except in a company-facts file,
/// whose rows are dated.
pub trait Shelf {
    /// By a ticker, an accession number, a project file's path or a fetched URL.
    fn subject(&self, name: &str, as_of: Time) -> Result<Subject, NoFigure>;

    /// A ticker's filings back to a day, where the subject has only its recent ones.
    fn filings_since(&self, ticker: &str, day: NaiveDate, as_of: Time) -> Result<Vec<Listed>, NoFigure>;

    /// One of a ticker's filings. Nothing if the SEC does not have its document.
    fn filing(&self, ticker: &str, accession: &str, as_of: Time) -> Result<Option<Held>, NoFigure>;

    /// Whether its document was not there a moment ago. A filing that would only confirm a figure is then not waited
    /// for, and the figure says so.
    fn was_missing(&self, _accession: &str) -> bool {
        false
    }
}

/// One file, or a company's facts with its list of filings.
#[derive(Clone, Default)]
pub struct Subject {
    pub file: Option<Held>,
    pub filings: Vec<Listed>,
    /// EDGAR cannot be reached, and these are copies from that time.
    pub stale_since: Option<Time>,
}

#[derive(Clone, Debug)]
pub struct Listed {
    pub accession: String,
    pub form: String,
    pub period: Option<NaiveDate>,
    pub filed: NaiveDate,
}

pub struct Company<'a> {
    shelf: &'a dyn Shelf,
    name: String,
    as_of: Time,
    pub(super) files: Vec<Held>,
    /// Newest first.
    filings: Vec<Listed>,
    /// Filings that were wanted, and whether each could be read.
    tried: Vec<(usize, bool)>,
    stale_since: Option<Time>,
}

impl<'a> Company<'a> {
    pub fn open(shelf: &'a dyn Shelf, name: &str, as_of: Time) -> Result<Self, NoFigure> {
        let Subject { file, filings, stale_since } = shelf.subject(name, as_of)?;
        let mut company = Self {
            shelf,
            name: name.into(),
            as_of,
            files: Vec::from_iter(file),
            filings: Vec::new(),
            tried: Vec::new(),
            stale_since,
        };
        company.list(filings);
        for at in company.reports().take(TRIES).collect::<Vec<_>>() {
            if company.files.is_empty() {
                company.read(at)?;
            }
        }
        Ok(company)
    }

    /// Adds those that are not listed yet, which are older.
    fn list(&mut self, mut filings: Vec<Listed>) {
        filings.retain(|filing| self.filings.iter().all(|listed| listed.accession != filing.accession));
        filings.sort_by_key(|filing| std::cmp::Reverse(filing.filed));
        self.filings.extend(filings);
    }

    pub fn books(&self) -> Books<'_> {
        Books::new(&self.name, &self.files, &self.filings, self.as_of)
    }

    pub fn splits(&self) -> Vec<Split> {
        self.books().splits()
    }

    pub fn answer(&mut self, question: Question) -> Result<Answer, NoFigure> {
        if !question.line.contains(':') {
            super::lines::Line::named(question.line)?;
        }
        let is_own_concept = question.line.split_once(':').is_some_and(|(owner, _)| !STANDARDS.contains(&owner));
        let needs_filings = question.segment.is_some() || question.line == "debt" || is_own_concept;
        if !self.filings.is_empty() && (needs_filings || self.copied_until().is_none()) {
            self.list_back_to(question.period)?;
        }
        let wanted = self.gather(question.period, needs_filings)?;
        let mut answer = self.books().answer(question);
        let is_from_filings =
            |answer: &Answer| answer.is_derived && answer.facts.iter().any(|fact| fact.place.is_some());
        if answer.as_ref().map_or(true, is_from_filings) && self.read_all(&wanted)? {
            answer = self.books().answer(question);
        }
        let unread = self.tried.iter().filter(|(at, was_read)| !was_read && wanted.contains(at));
        let unread: Vec<_> =
            unread.map(|(at, _)| &self.filings[*at]).filter(|filing| !filing.form.ends_with("/A")).collect();
        let list = |filings: &[&Listed]| {
            Vec::from_iter(filings.iter().map(|filing| format!("the {} of {}", filing.form, filing.filed))).join(", ")
        };
        match answer {
            Ok(mut answer) => {
                let newest = answer.facts.iter().filter_map(|fact| fact.filed).max();
                let later: Vec<_> = unread.into_iter().filter(|filing| Some(filing.filed) > newest).collect();
                if !later.is_empty() {
                    answer.notes.push(format!("Not checked against {}, whose tags could not be read.", list(&later)));
                }
                let stale = self
                    .stale_since
                    .map(|since| format!("EDGAR cannot be reached, so this is as of {}.", super::day_of(since)));
                answer.notes.extend(stale);
                Ok(answer)
            }
            Err(NoFigure::Refused(why)) if !unread.is_empty() => {
                refuse(format!("{why} No tags could be read from {}.", list(&unread)))
            }
            Err(why) => Err(why),
        }
    }

    fn list_back_to(&mut self, period: Period) -> Result<(), NoFigure> {
        let first_day = match period {
            Period::Year(year) | Period::Quarter(year, _) | Period::YearToDate(year, _) => {
                self.books().calendar.about(year, 0)
            }
            Period::TrailingTo(year, _) => self.books().calendar.about(year - 1, 0),
            Period::Dates(span) => Some(span.end),
            Period::Latest | Period::Trailing => None,
        };
        if let Some(day) = first_day.filter(|day| *day + YEAR * 3 >= FIRST_INLINE) {
            self.list(self.shelf.filings_since(&self.name, day.max(FIRST_INLINE), self.as_of)?);
        }
        Ok(())
    }

    /// Reads the filings that report the period itself, unless the company facts will do. Returns all that could
    /// have a part in deriving it.
    pub(super) fn gather(&mut self, period: Period, needs_filings: bool) -> Result<Vec<usize>, NoFigure> {
        if matches!(period, Period::Latest | Period::Trailing) {
            self.catch_up()?;
        }
        let calendar = self.books().calendar;
        let (end, others) = match period {
            Period::Year(year) => (calendar.about(year, 4), vec![]),
            Period::Quarter(year, quarter) | Period::YearToDate(year, quarter) => {
                (calendar.about(year, quarter), vec![QUARTER])
            }
            Period::TrailingTo(year, quarter) => (calendar.about(year, quarter), vec![QUARTER * quarter as i32]),
            Period::Dates(span) => (Some(span.end), vec![]),
            Period::Latest | Period::Trailing => {
                let Some((year, quarter)) = calendar.latest() else { return Ok(Vec::new()) };
                let back = if period == Period::Latest { 1 } else { quarter as i32 };
                (year.end_of(quarter), vec![QUARTER * back])
            }
        };
        let Some(end) = end else { return Ok(Vec::new()) };
        let direct = self.reporting(end);
        for at in &direct {
            let filing = &self.filings[*at];
            let only_repeats = filing.period > Some(end + NEAR);
            if only_repeats && self.shelf.was_missing(&filing.accession) && !self.tried.contains(&(*at, false)) {
                self.tried.push((*at, false));
            }
        }
        let copied = self.copied_until();
        let needed = direct.iter().copied().filter(|at| needs_filings || Some(self.filings[*at].filed) > copied);
        self.read_all(&needed.collect::<Vec<_>>())?;
        // The year before shows whether these filings restated anything.
        let ends = others.into_iter().flat_map(|back| [end - back, end - YEAR, end - back - YEAR]);
        Ok(direct.into_iter().chain(ends.flat_map(|end| self.reporting(end))).collect())
    }

    /// `latest` must not be an older quarter just because the newest report cannot be had.
    fn catch_up(&mut self) -> Result<(), NoFigure> {
        if self.stale_since.is_some() {
            let why = "EDGAR cannot be reached, so the newest quarter is not known. Name a period, or try again later.";
            return Err(NoFigure::Unreachable(why.into()));
        }
        let Some(newest) = self.reports().max_by_key(|at| self.filings[*at].period) else { return Ok(()) };
        let is_behind = |company: &Self| {
            let known = company.books().calendar.latest().and_then(|(year, quarter)| year.end_of(quarter));
            known.map(|known| known + NEAR) < company.filings[newest].period
        };
        if is_behind(self) && (!self.read_all(&[newest])? || is_behind(self)) {
            let Listed { form, filed, .. } = &self.filings[newest];
            let name = &self.name;
            return refuse(format!(
                "No tags could be read from {name}'s newest report, the {form} of {filed}. Name a period, such as FY2024."
            ));
        }
        Ok(())
    }

    /// The newest annual report and any later quarterly one, for their segments and notes.
    pub(super) fn read_newest(&mut self) -> Result<(), NoFigure> {
        let mut has_quarter = false;
        for at in self.reports().take(TRIES).collect::<Vec<_>>() {
            let is_annual = is_annual(&self.filings[at].form);
            if (is_annual || !has_quarter) && self.read(at)? {
                has_quarter = true;
                if is_annual {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Annual and quarterly reports, without amendments.
    fn reports(&self) -> impl Iterator<Item = usize> {
        (0..self.filings.len())
            .filter(|at| is_periodic(&self.filings[*at].form) && !self.filings[*at].form.ends_with("/A"))
    }

    /// The filings of a period that ends about then, and those that repeat it for comparison.
    fn reporting(&self, end: NaiveDate) -> Vec<usize> {
        let reports = |filing: &Listed| {
            let years = if is_annual(&filing.form) { 2 } else { 1 };
            let is_near = |period: NaiveDate| (0..=years).any(|later| (period - end - YEAR * later).abs() <= NEAR);
            is_periodic(&filing.form) && filing.filed >= FIRST_INLINE && filing.period.is_some_and(is_near)
        };
        (0..self.filings.len()).filter(|at| reports(&self.filings[*at])).collect()
    }

    /// The day of the last filing in the company facts.
    pub(super) fn copied_until(&self) -> Option<NaiveDate> {
        self.files.iter().flat_map(|held| &held.facts.reports).filter_map(|report| report.filed).max()
    }

    /// Whether that added anything.
    fn read_all(&mut self, filings: &[usize]) -> Result<bool, NoFigure> {
        let before = self.files.len();
        filings.iter().try_for_each(|at| self.read(*at).map(drop))?;
        Ok(self.files.len() > before)
    }

    fn read(&mut self, at: usize) -> Result<bool, NoFigure> {
        if let Some((_, was_read)) = self.tried.iter().find(|(tried, _)| *tried == at) {
            return Ok(*was_read);
        }
        let filing = &self.filings[at];
        let held = self.shelf.filing(&self.name, &filing.accession, self.as_of)?;
        let held = held.filter(|held| held.facts.reports.iter().any(super::Report::has_statements));
        let was_read = held.is_some();
        self.files.extend(held.map(|held| Held { filed: Some(filing.filed), ..held }));
        self.tried.push((at, was_read));
        Ok(was_read)
    }
}

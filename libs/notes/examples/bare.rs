//! Prints the bare figures of each line of its input, for `scripts/check-bare-figures.py`: their bytes, as `3-9 20-24`.

fn main() -> std::io::Result<()> {
    for line in std::io::stdin().lines() {
        let places =
            deskhand_notes::bare_figures(&line?).into_iter().map(|place| format!("{}-{}", place.start, place.end));
        println!("{}", Vec::from_iter(places).join(" "));
    }
    Ok(())
}

//! The option `unsigned_char`, for C programs whose hash reads a key through plain `char`.

use crate::hash::{Char, Hash32};
use crate::options::{Choice, Flag, OptionSpec, Options};
use crate::setup::Setup;

const FLAG: Flag =
    Flag::new("unsigned_char", false, "the program was built with unsigned char, as on ARM Linux");
pub(crate) const UNSIGNED_CHAR: OptionSpec = FLAG.spec().added_later();

pub(crate) fn char(options: &Options) -> Char {
    if options.get(&FLAG) { Char::Unsigned } else { Char::Signed }
}

/// The chosen hash, as this build of the program computes it.
pub(crate) fn hash(setup: &Setup, choice: &Choice<Hash32>) -> Hash32 {
    setup.option(choice).built_with(char(setup.options))
}

use super::{findings, read_exemptions, sentences};
use crate::format::Registry;
use crate::fuzz::files;

#[test]
fn any_policy_file_is_read_or_refused() {
    let samples = [
        "version = 1\n[[exempt]]\nentry = \"op:a\"\nfacet = 'f'\nreason = \"\"\"\nwhy\"\"\"\nuntil = 2027-03-01\n",
        "[[finding]]\nid = \"a\"\nstate = \"absent\"\nsummary = \"s\"\nentry = \"op:a\"\nfacet = \"f\"\n",
        "[[promise]]\nid = \"a\"\ntext = \"t\"\ntouches = [\"op:a\"]\n[[requirement]]\nid = \"a\"\ntext = \"t\"\ninapplicable = \"why\"\n",
    ];
    files(&samples, |path| {
        let _ = read_exemptions(path);
        let _ = findings::add_findings(path, &mut Registry::default());
        let _ = sentences::add_sentences(path, &mut Registry::default());
    });
}

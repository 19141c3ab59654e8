//! Slips whose message must name the way out.

use crate::workspace::Workspace;

#[test]
fn a_missing_column_or_file_is_told_the_likely_cause() {
    let workspace = Workspace::new();
    workspace.write("int.csv", "id\n1\n").write("bare.csv", "1,a\n2,b\n");
    workspace.write("tall.csv", "Customer,Order\nid,total\n1,2\n");
    let error = |left| workspace.error(&format!("explain --right int.csv --left {left}"));
    for (left, way_out) in [
        ("bare.csv --on _c0=id", "--left-csv header=false"),
        ("bare.csv --on id", "--left-csv header=false"),
        ("tall.csv --on id", "--left-csv skipRows=N"),
        ("itn.csv --on id", "did you mean int.csv?"),
    ] {
        assert!(error(left).contains(way_out), "{}", error(left));
    }
    assert!(!error("xyz.csv --on id").contains("did you mean"));
}

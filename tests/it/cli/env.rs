use serde_json::{Value, json};

use crate::workspace::Workspace;

fn facts(workspace: &Workspace, flags: &str) -> Value {
    serde_json::from_str(&workspace.stdout(&format!("env --json {flags}"))).unwrap()
}

#[test]
fn parallelism_follows_the_cores_and_shuffle_partitions_do_not() {
    let facts = facts(&Workspace::new(), "--master local[3]");
    assert_eq!(facts["workers"], json!({ "value": 3, "origin": "spark.master" }));
    assert_eq!(facts["default_parallelism"]["value"], 3);
    assert_eq!(facts["shuffle_partitions"]["value"], 200);
    assert_eq!(
        facts["logical_cores"]["value"],
        std::thread::available_parallelism().unwrap().get()
    );
}

#[test]
fn a_cluster_comes_from_its_flag_or_from_the_settings() {
    let workspace = Workspace::new();
    workspace.write("spark.conf", "spark.executor.instances 30\nspark.executor.cores 4\n");
    for (flags, origin) in [
        ("--cluster 30x4", "--cluster"),
        ("--properties-file spark.conf", "spark.executor.instances"),
    ] {
        let facts = facts(&workspace, &format!("{flags} --partitions 3x"));
        assert_eq!(facts["executors"], json!({ "value": 30, "origin": origin }));
        assert_eq!(facts["default_parallelism"]["value"], 120);
        assert_eq!(facts["shuffle_partitions"], json!({ "value": 360, "origin": "--partitions" }));
    }
}

#[test]
fn advice_is_for_the_cluster_that_env_shows() {
    let workspace = Workspace::new();
    let flags = "--conf spark.master=local[16] --conf spark.executor.instances=30";
    let facts = facts(&workspace, flags);
    let advice = crate::explain::json(&workspace, &format!("advise zipf --rows 100 {flags}"));
    for (name, count) in [("executors", json!(1)), ("executor_cores", json!(16))] {
        assert_eq!([&facts[name]["value"], &advice[name]], [&count; 2]);
    }
}

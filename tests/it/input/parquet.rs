use std::fs::{self, File};
use std::sync::Arc;

use arrow_array::types::Int32Type;
use arrow_array::*;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_reader::ParquetRecordBatchReader;
use parquet::basic::{Compression, Encoding};
use parquet::data_type::{Int96, Int96Type};
use parquet::file::properties::{WriterProperties, WriterVersion};
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use super::{assert_refused, columns, open};
use crate::workspace::Workspace;

pub fn write<'a>(
    workspace: &Workspace,
    name: &str,
    columns: impl IntoIterator<Item = (&'a str, ArrayRef)>,
    properties: WriterProperties,
) {
    let nullable = columns.into_iter().map(|(name, column)| (name, column, true));
    let batch = RecordBatch::try_from_iter_with_nullable(nullable).unwrap();
    let path = workspace.path(name);
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let file = File::create(path).unwrap();
    let mut writer = ArrowWriter::try_new(file, batch.schema(), Some(properties)).unwrap();
    writer.write(&batch).unwrap();
    writer.close().unwrap();
}

fn ints(values: impl IntoIterator<Item = i32>) -> ArrayRef {
    Arc::new(Int32Array::from_iter_values(values))
}

fn read(workspace: &Workspace, name: &str) -> Vec<String> {
    columns(&open(workspace, name, "").unwrap()).unwrap()
}

#[test]
fn every_codec_and_encoding() {
    let builder = || WriterProperties::builder().set_max_row_group_row_count(Some(2));
    let codecs = [
        Compression::UNCOMPRESSED,
        Compression::SNAPPY,
        Compression::GZIP(Default::default()),
        Compression::BROTLI(Default::default()),
        Compression::ZSTD(Default::default()),
        Compression::LZ4,
        Compression::LZ4_RAW,
    ];
    let encodings = [
        (Encoding::PLAIN, Encoding::PLAIN),
        (Encoding::DELTA_BINARY_PACKED, Encoding::DELTA_BYTE_ARRAY),
        (Encoding::BYTE_STREAM_SPLIT, Encoding::DELTA_LENGTH_BYTE_ARRAY),
    ];
    let encoded = encodings.map(|(of_numbers, of_strings)| {
        let plain = builder().set_writer_version(WriterVersion::PARQUET_2_0);
        let numbers = plain.set_dictionary_enabled(false).set_encoding(of_numbers);
        numbers.set_column_encoding("s".into(), of_strings)
    });
    for properties in
        codecs.map(|codec| builder().set_compression(codec)).into_iter().chain(encoded)
    {
        let workspace = Workspace::new();
        let strings: ArrayRef = Arc::new(StringArray::from(vec![Some("a"), None, Some("ab")]));
        write(&workspace, "t", [("n", ints(1..4)), ("s", strings)], properties.build());
        assert_eq!(read(&workspace, "t"), ["n int: 1|2|3", "s string: a|null|ab"]);
    }
}

#[test]
fn columns_have_the_types_that_spark_gives_them() {
    let cases: [(ArrayRef, &str); _] = [
        (Arc::new(DictionaryArray::<Int32Type>::from_iter(["a"])), "string: a"),
        (Arc::new(LargeStringArray::from(vec!["a"])), "string: a"),
        (Arc::new(StringViewArray::from(vec!["a"])), "string: a"),
        (Arc::new(UInt32Array::from(vec![u32::MAX])), "bigint: 4294967295"),
        (Arc::new(UInt64Array::from(vec![u64::MAX])), "decimal(20,0): 18446744073709551615"),
        (
            Arc::new(TimestampMillisecondArray::from(vec![1])),
            "timestamp_ntz: 1970-01-01T00:00:00.001",
        ),
        (
            Arc::new(TimestampNanosecondArray::from(vec![1000])),
            "timestamp_ntz: 1970-01-01T00:00:00.000001",
        ),
        (Arc::new(NullArray::new(1)), "int: null"),
    ];
    for (column, expected) in cases {
        let workspace = Workspace::new();
        write(&workspace, "t", [("c", column)], Default::default());
        assert_eq!(read(&workspace, "t"), [format!("c {expected}")]);
    }
}

#[test]
fn int96_timestamps_reach_the_year_9999() {
    const JULIAN_DAY_OF_9999_12_31: u32 = 5_373_484;
    let workspace = Workspace::new();
    let schema = Arc::new(parse_message_type("message m { required int96 at; }").unwrap());
    let file = File::create(workspace.path("t")).unwrap();
    let mut writer = SerializedFileWriter::new(file, schema, Default::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    let mut column = group.next_column().unwrap().unwrap();
    let value = Int96::from(vec![1_000_000_000, 0, JULIAN_DAY_OF_9999_12_31]);
    column.typed::<Int96Type>().write_batch(&[value], None, None).unwrap();
    column.close().unwrap();
    group.close().unwrap();
    writer.close().unwrap();
    assert_eq!(read(&workspace, "t"), ["at timestamp: 9999-12-31T00:00:01Z"]);
}

#[test]
fn a_folder_as_spark_writes_it() {
    let workspace = Workspace::new();
    for (folder, id) in [
        ("t/year=2024/city=New%20York", 1),
        ("t/year=2025/city=__HIVE_DEFAULT_PARTITION__", 2),
        ("t/_temporary", 3),
    ] {
        let name = format!("{folder}/part-0.snappy.parquet");
        write(&workspace, &name, [("id", ints([id]))], Default::default());
        workspace.write(&format!("{folder}/.part-0.snappy.parquet.crc"), "crc");
    }
    workspace.write("t/_SUCCESS", "");
    let expected = ["id int: 1|2", "year int: 2024|2025", "city string: New York|null"];
    assert_eq!(read(&workspace, "t"), expected);
}

#[test]
fn files_may_add_and_widen_columns_but_not_change_them() {
    let workspace = Workspace::new();
    let longs: ArrayRef = Arc::new(Int64Array::from(vec![2]));
    write(&workspace, "t/a", [("id", ints([1]))], Default::default());
    write(&workspace, "t/b", [("new", ints([5])), ("ID", longs)], Default::default());
    assert_eq!(read(&workspace, "t"), ["id bigint: 1|2", "new int: null|5"]);

    let strings: ArrayRef = Arc::new(StringArray::from(vec!["3"]));
    write(&workspace, "t/c", [("id", strings)], Default::default());
    assert_refused(open(&workspace, "t", ""), "in the files before it");
}

#[test]
fn a_table_whose_log_decides_its_files_is_refused() {
    for log in ["_delta_log", ".hoodie"] {
        let workspace = Workspace::new();
        write(&workspace, "t/part-0.parquet", [("id", ints([1]))], Default::default());
        fs::create_dir(workspace.path(&format!("t/{log}"))).unwrap();
        assert_refused(open(&workspace, "t", ""), "may hold deleted rows");
    }
}

#[test]
fn a_nested_column_goes_through_a_join_unchanged() {
    let workspace = Workspace::new();
    let lists = |rows: &[Option<Vec<Option<i32>>>]| -> ArrayRef {
        Arc::new(ListArray::from_iter_primitive::<Int32Type, _, _>(rows.to_vec()))
    };
    let tags = [Some(vec![Some(1), None]), Some(vec![]), None];
    let right = [("id", ints([1, 2])), ("tags", lists(&tags[..2]))];
    write(&workspace, "right", right, Default::default());
    workspace.write("left", "id\n1\n2\n3\n").stdout(
        "run --left left --right right --on id --how left --select tags --strategy sort-merge \
         --partitions 1 --output joined.parquet",
    );
    let file = File::open(workspace.path("joined.parquet")).unwrap();
    let joined = ParquetRecordBatchReader::try_new(file, 10).unwrap().next().unwrap().unwrap();
    let found = Vec::from_iter((0..joined.num_rows()).map(|row| joined.column(0).slice(row, 1)));
    assert_eq!(found.len(), 3);
    assert!(tags.chunks(1).all(|row| found.contains(&lists(row))));
}

#[test]
fn a_damaged_file_is_refused_or_read_but_never_panics() {
    let workspace = Workspace::new();
    let strings: ArrayRef = Arc::new(StringArray::from(vec![Some("a"), None, Some("bc")]));
    write(&workspace, "whole", [("n", ints(0..3)), ("s", strings)], Default::default());
    let whole = fs::read(workspace.path("whole")).unwrap();
    let load =
        |bytes: &[u8]| open(workspace.write("t.parquet", bytes), "t.parquet", "")?.read_all();
    assert_refused(load(&whole[..whole.len() - 1]), "cut short");
    for at in 0..whole.len() {
        let mut damaged = whole.clone();
        damaged[at] ^= 0x55;
        if let Err(error) = load(&damaged) {
            assert!(format!("{error:#}").contains("t.parquet"), "byte {at}: {error:#}");
        }
    }
}

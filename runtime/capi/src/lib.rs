//! libplanrun: runs compiled query plans from C.
//!
//! Every function that can fail takes `error` last. On failure it returns NULL or a status that is not 0, and sets
//! `*error` unless `error` is NULL. No error or panic unwinds into the caller.

mod failure;
mod image;
mod run;

#[cfg(test)]
mod tests {
    #[test]
    fn the_header_is_up_to_date() {
        let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
        let config = cbindgen::Config::from_file(folder.join("cbindgen.toml")).unwrap();
        let mut generated = Vec::new();
        cbindgen::Builder::new()
            .with_config(config)
            .with_src(folder.join("src/lib.rs"))
            .generate()
            .unwrap()
            .write(&mut generated);
        let path = folder.join("include/planrun.h");
        if std::env::var_os("UPDATE_DOCS").is_some() {
            std::fs::write(&path, &generated).unwrap();
        }
        assert!(std::fs::read(path).unwrap() == generated, "planrun.h is stale: run the tests with UPDATE_DOCS=1");
    }
}

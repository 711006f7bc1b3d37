//! Downloads, against a server on this machine.

use std::fs;

use purr_data::testing::shared;
use purr_data::{Framing, HubFile, Watcher, named_set, named_sets};

use crate::server::*;
use crate::support::*;

/// Answers each path once, with what `respond` makes of it. Returns the address.
fn serve(respond: impl Fn(&str) -> Vec<u8> + Send + 'static) -> String {
    listen(move |request| match request.earlier {
        0 => respond(&request.path),
        _ => reply("429 Asked Twice\r\nRetry-After: 0", b""),
    })
}

#[test]
fn each_named_set_has_its_recipe() {
    let recipes: Vec<(&str, &str)> =
        named_sets().iter().map(|set| (&*set.name, &*set.recipe)).collect();
    assert_eq!(
        recipes,
        [
            ("cat", "cat-logistic"),
            ("mnist", "mnist-softmax"),
            ("fashion-mnist", "fashion-cnn"),
            ("cifar10", "cifar10-resnet")
        ]
    );
    assert_eq!(named_set("mnist").unwrap().fit, Framing::Digit);
}

#[test]
fn a_named_set_is_downloaded_once_and_replaces_a_damaged_copy() {
    let Some(originals) = shared("datasets") else { return };
    isolated(
        |program, scratch| {
            scratch.write("store/test_catvnoncat.h5", "half of it");
            let mirror =
                serve(move |path| reply("200 OK", &fs::read(originals.join(&path[1..])).unwrap()));
            sealed(program, scratch, &[("PURR_DATA_MIRROR", &mirror)])
        },
        |folder| {
            for _ in 0..2 {
                assert_eq!(open("cat").unwrap().test.unwrap().pictures.len(), 50);
            }
            assert_eq!(listing(&folder.join("store")).len(), 2);
        },
    );
}

#[test]
fn a_mirror_may_be_a_folder_even_when_the_store_cannot_be_written() {
    let Some(originals) = shared("datasets") else { return };
    isolated(
        |program, scratch| {
            scratch.write("store", "a file in the folder's way");
            sealed(program, scratch, &[("PURR_DATA_MIRROR", originals.to_str().unwrap())])
        },
        |_| assert_eq!(open("cat").unwrap().classes, ["non-cat", "cat"]),
    );
}

#[test]
fn with_no_good_source_the_message_says_what_to_put_where() {
    isolated(
        |program, scratch| {
            let mirror = serve(|_| reply("200 OK", b"<!DOCTYPE html><title>Sign in</title>"));
            sealed(program, scratch, &[("PURR_DATA_MIRROR", &mirror)])
        },
        |folder| {
            let store = folder.join("store");
            let mend =
                format!("Put train_catvnoncat.h5 and test_catvnoncat.h5 in {}", store.display());
            assert_refused(open("cat"), &["wrong SHA-256", "HTML page", &mend, "train-mnist"]);
            assert_eq!(listing(&store).len(), 0);
        },
    );
}

#[test]
fn part_of_a_file_is_verified_whether_or_not_the_server_heeds_the_range() {
    let respond = |path: &str| match path.rsplit('/').next().unwrap() {
        "heeded" => reply("206 Partial Content", b"abc"),
        "ignored" => reply("200 OK", b"12345abc678"),
        _ => reply("206 Partial Content", b"abd"),
    };
    isolated(
        |program, scratch| sealed(program, scratch, &[("HF_ENDPOINT", &serve(respond))]),
        |folder| {
            let get = |name| {
                on_hub(name).fetch_part(
                    &folder.join(name),
                    b"<",
                    5..8,
                    SHA256_OF_ABC,
                    Watcher::NONE,
                )
            };
            for name in ["heeded", "ignored"] {
                get(name).unwrap();
                assert_eq!(fs::read(folder.join(name)).unwrap(), b"<abc");
            }
            assert_refused(get("altered"), &["wrong SHA-256"]);
            assert!(!folder.join("altered").exists());
        },
    );
}

#[test]
fn a_branch_is_pinned_to_its_commit_and_remembered() {
    const COMMIT: &str = "0123456789012345678901234567890123456789";
    let respond = |path: &str| match path {
        "/org/net/resolve/main/file" => reply(
            &format!(
                "302 Found\r\nLocation: /cdn\r\nX-Repo-Commit: {COMMIT}\r\nX-Linked-Etag: \"{SHA256_OF_ABC}\""
            ),
            b"",
        ),
        _ => reply("200 OK", b"abc"),
    };
    isolated(
        |program, scratch| sealed(program, scratch, &[("HF_ENDPOINT", &serve(respond))]),
        |_| {
            let file = HubFile { revision: "main", ..on_hub("file") };
            assert_eq!(file.resolve().unwrap(), (COMMIT.into(), Some(SHA256_OF_ABC.into())));
            // The server refuses a second request.
            assert_refused(file.resolve(), &["429"]);
            HubFile { revision: COMMIT, ..file }.fetch(None, Watcher::NONE).unwrap();
            assert_eq!(file.resolve().unwrap().0, COMMIT);
        },
    );
}

#[test]
fn weights_are_verified_and_cached_where_the_hub_keeps_them() {
    let respond = |path: &str| match path {
        "/org/net/resolve/c0ffee/good" => reply("302 Found\r\nLocation: /cdn", b""),
        "/cdn" => reply("200 OK", b"abc"),
        "/org/net/resolve/c0ffee/altered" => reply("200 OK", b"abd"),
        "/org/net/resolve/c0ffee/cut" => b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\nab".to_vec(),
        _ => reply("404 Not Found", b""),
    };
    isolated(
        |program, scratch| sealed(program, scratch, &[("HF_ENDPOINT", &serve(respond))]),
        |folder| {
            let get = |file| on_hub(file).fetch(Some(SHA256_OF_ABC), Watcher::NONE);
            let snapshot = folder.join("hub/models--org--net/snapshots/c0ffee");
            for _ in 0..2 {
                assert_eq!(fs::read(get("good").unwrap()).unwrap(), b"abc");
            }
            assert_refused(get("altered"), &["altered of org/net", "wrong SHA-256"]);
            assert_refused(get("cut"), &["cut of org/net"]);
            assert_refused(get("absent"), &["404"]);
            assert_eq!(listing(&snapshot), [snapshot.join("good")]);
        },
    );
}

#[test]
fn offline_only_cached_weights_are_had() {
    isolated(
        |program, scratch| {
            scratch.write("hub/models--org--net/snapshots/c0ffee/cached", "abc");
            let endpoint = serve(|_| reply("200 OK", b"abc"));
            sealed(program, scratch, &[("HF_ENDPOINT", &endpoint), ("HF_HUB_OFFLINE", "1")])
        },
        |_| {
            assert!(on_hub("cached").fetch(Some(SHA256_OF_ABC), Watcher::NONE).is_ok());
            assert_refused(
                on_hub("new").fetch(Some(SHA256_OF_ABC), Watcher::NONE),
                &["HF_HUB_OFFLINE"],
            );
        },
    );
}

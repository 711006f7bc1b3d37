//! Arrays whose shape hides how their values lie: transposed pictures, and a fourth channel.

use crate::support::*;

#[test]
fn matlab_arrays_are_upright_wherever_the_examples_axis_is() {
    for (name, channels) in [("hwn", 1), ("nhw", 1), ("flat", 1), ("hwcn", 3), ("nhwc", 3)] {
        let dataset = open(fixture(&format!("matlab/{name}.mat"))).unwrap();
        assert_examples(&dataset.train, 0..8, channels, name);
        assert_eq!(dataset.warnings.len(), usize::from(name == "flat"), "{name}");
    }
    let oblong = stored(&open(fixture("matlab/oblong.mat")).unwrap().train.unwrap().pictures);
    assert_eq!(oblong.shape.to_string(), "4x6x1");
    assert_eq!(bytes(&oblong)[..24], bytes(&examples(0..1, 1))[..24]);
}

#[test]
fn emnist_is_turned_upright_and_the_user_is_told() {
    let upright = examples(0..8, 1);
    let transposed = |at: usize| bytes(&upright)[at / 36 * 36 + at % 6 * 6 + at % 36 / 6];
    let columns: Vec<u8> = (0..8 * 36).map(transposed).collect();
    let labels: Vec<u8> = (0..8).map(|n| n % 3).collect();
    let row =
        |(pixels, label)| format!("{label},{}\n", format!("{pixels:?}").trim_matches(['[', ']']));

    let scratch = Scratch::new();
    scratch.write("emnist-digits-train-labels-idx1-ubyte.gz", gzip(&idx(8, &[8], &labels)));
    let pictures = gzip(&idx(8, &[8, 6, 6], &columns));
    let table: String = columns.chunks(36).zip(&labels).map(row).collect();
    for path in [
        scratch.write("emnist-digits-train-images-idx3-ubyte.gz", pictures),
        scratch.write("emnist-letters-train.csv", table),
    ] {
        let dataset = open(&path).unwrap();
        assert_examples(&dataset.train, 0..8, 1, &path.to_string_lossy());
        assert_warned(&dataset, "turned upright");
    }
}

#[test]
fn a_fourth_channel_that_is_not_opacity_leaves_the_colours_alone() {
    for name in ["infrared", "infrared-planes", "padding"] {
        let dataset = open(fixture(&format!("fourth/{name}.npz"))).unwrap();
        assert_examples(&dataset.train, 0..8, 3, name);
        assert_warned(&dataset, "does not look like opacity");
    }
    assert_eq!(open(fixture("colour/rgba.npz")).unwrap().warnings, [""; 0]);
}

#[test]
fn what_is_transparent_becomes_white() {
    let dataset = open(fixture("fourth/cut-out.npz")).unwrap();
    assert_warned(&dataset, "taken for opacity");
    let pixels = stored(&dataset.train.unwrap().pictures);
    assert_eq!(bytes(&pixels)[..18], [255; 18]);
    assert_eq!(bytes(&pixels)[18..108], bytes(&examples(0..1, 3))[18..]);
}

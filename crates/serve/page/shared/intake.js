// Taking files from the user, by file chooser, paste or drop.

/** While files are dragged over the page, its body has the class "dragged-over". */
export function acceptFiles(chooser, onFiles) {
  const take = (files) => files.length > 0 && onFiles([...files]);
  chooser.addEventListener("change", () => {
    take(chooser.files);
    // Otherwise choosing the same file again would not count as a change.
    chooser.value = "";
  });
  document.addEventListener("paste", (event) => take(event.clipboardData.files));

  const highlight = (on) => document.body.classList.toggle("dragged-over", on);
  document.addEventListener("dragover", (event) => {
    event.preventDefault();
    highlight(true);
  });
  document.addEventListener("dragleave", () => highlight(false));
  document.addEventListener("drop", (event) => {
    event.preventDefault();
    highlight(false);
    take(event.dataTransfer.files);
  });
}

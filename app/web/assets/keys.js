// Dash has no callback for a key, and in a text area Enter alone starts a new line.
document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    document.querySelector("button.primary")?.click();
  }
});

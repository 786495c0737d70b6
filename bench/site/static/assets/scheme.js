// Light or dark. The site follows the device, and remembers only a choice that differs from it.
(() => {
  const KEY = "bench-scheme";
  const device = matchMedia("(prefers-color-scheme: dark)");
  const button = document.querySelector(".bench-scheme");
  const deviceScheme = () => (device.matches ? "slate" : "default");

  function show(scheme) {
    document.body.dataset.mdColorScheme = scheme;
    button.title = button.ariaLabel = button.dataset[scheme];
  }

  function remember(scheme) {
    if (scheme === deviceScheme()) localStorage.removeItem(KEY);
    else localStorage.setItem(KEY, scheme);
  }

  function choose(scheme) {
    show(scheme);
    remember(scheme);
  }

  button.hidden = false;
  button.addEventListener("click", () => choose(document.body.dataset.mdColorScheme === "slate" ? "default" : "slate"));
  device.addEventListener("change", () => choose(deviceScheme()));
  show(deviceScheme()); // First, since a browser may refuse its storage.
  choose(localStorage.getItem(KEY) ?? deviceScheme());
})();

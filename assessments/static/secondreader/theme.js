// Applies the light or dark theme. It is not deferred, so that the first paint has the right colours.

{
  const STORAGE_KEY = "theme";
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");

  // A browser that blocks cookies throws on any access to localStorage.
  const getStoredTheme = () => {
    try {
      return localStorage.getItem(STORAGE_KEY) ?? "";
    } catch {
      return "";
    }
  };

  const setTheme = (theme) => {
    if (document.documentElement.dataset.bsTheme === theme) return;
    document.documentElement.dataset.bsTheme = theme;
    dispatchEvent(new Event("theme-changed"));
  };

  const applyPreferredTheme = () => {
    setTheme(getStoredTheme() || (prefersDark.matches ? "dark" : "light"));
    for (const select of document.querySelectorAll("[data-theme-choice]")) select.value = getStoredTheme();
  };

  applyPreferredTheme();
  prefersDark.addEventListener("change", applyPreferredTheme);
  for (const name of ["DOMContentLoaded", "storage", "afterprint"]) addEventListener(name, applyPreferredTheme);
  addEventListener("beforeprint", () => setTheme("light"));
  addEventListener("change", ({ target }) => {
    if (!target.matches("[data-theme-choice]")) return;
    localStorage.setItem(STORAGE_KEY, target.value);
    applyPreferredTheme();
  });
}

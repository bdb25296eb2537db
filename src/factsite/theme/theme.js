// Enhances the default theme. Every page works without it.
{
  const labels = document.currentScript.dataset;
  const root = document.documentElement;
  const systemDarkMode = matchMedia("(prefers-color-scheme: dark)");
  const STORAGE_KEY = "color-scheme";

  // Storage throws if the browser blocks it. The choice then lasts for this page only.
  try {
    const savedScheme = localStorage.getItem(STORAGE_KEY);
    if (savedScheme) root.dataset.scheme = savedScheme;
  } catch {}

  function enableSchemeButton(button) {
    const isDark = () => (root.dataset.scheme ? root.dataset.scheme === "dark" : systemDarkMode.matches);
    const updateButton = () => button.setAttribute("aria-pressed", isDark());
    updateButton();
    systemDarkMode.addEventListener("change", updateButton);
    button.addEventListener("click", () => {
      // Choosing the system's scheme removes the override, so the page follows the system again.
      const scheme = isDark() ? "light" : "dark";
      if ((scheme === "dark") === systemDarkMode.matches) delete root.dataset.scheme;
      else root.dataset.scheme = scheme;
      updateButton();
      try {
        if (root.dataset.scheme) localStorage.setItem(STORAGE_KEY, scheme);
        else localStorage.removeItem(STORAGE_KEY);
      } catch {}
    });
  }

  /** Return the text of `code` without removed lines. Of a shell session, return only the commands. */
  function getTextToCopy(code) {
    const text = [...code.childNodes].map((node) => (node.localName === "del" ? "" : node.textContent)).join("");
    const commands = code.matches(".language-console, .language-shell-session") && !text.includes("<<") && text.match(/(?<=^\$ )(?:.*\\\n)*.*/gm);
    return commands ? commands.join("\n") : text.trimEnd();
  }

  function addCopyButton(figure) {
    const code = figure.querySelector("pre code");
    const button = Object.assign(document.createElement("button"), { type: "button", textContent: labels.copy });
    let timer;
    button.setAttribute("aria-live", "polite");
    button.addEventListener("click", async () => {
      let resetDelay = 2000;
      try {
        await navigator.clipboard.writeText(getTextToCopy(code));
        button.textContent = labels.copied;
      } catch {
        getSelection().selectAllChildren(code); // The reader can still copy it with the keyboard.
        button.textContent = labels.failed;
        resetDelay = 6000;
      }
      clearTimeout(timer);
      button.className = "has-message";
      timer = setTimeout(() => Object.assign(button, { className: "", textContent: labels.copy }), resetDelay);
    });
    figure.append(button);
  }

  function revealCurrentLink(sidebar) {
    const scrollToLink = () => {
      const offset = sidebar.querySelector("[aria-current]")?.offsetTop ?? 0;
      if (offset > sidebar.clientHeight * 0.8) sidebar.scrollTop = offset - sidebar.clientHeight / 2;
    };
    scrollToLink();
    sidebar.addEventListener("toggle", scrollToLink);
  }

  function trackCurrentHeading(outline) {
    const links = [...outline.querySelectorAll("a")];
    const headings = links.map((link) => document.getElementById(link.getAttribute("href").slice(1)));
    const updateLinks = () => {
      const index = headings.findLastIndex((heading) => heading.offsetParent && heading.getBoundingClientRect().top < 140);
      links.forEach((link, linkIndex) => (link.ariaCurrent = linkIndex === index ? "location" : null));
    };
    updateLinks();
    addEventListener("scroll", updateLinks, { passive: true });
  }

  function revealLinkTarget(panel) {
    const selectTab = () => {
      const target = panel.querySelector(":target");
      if (!target) return;
      panel.previousElementSibling.control.checked = true;
      target.scrollIntoView();
    };
    addEventListener("load", selectTab);
    addEventListener("hashchange", selectTab);
  }

  function enableSearchShortcut(input) {
    addEventListener("keydown", (event) => {
      const isTyping = event.target.matches("input:not([type=radio]), textarea, select, [contenteditable]");
      const isShortcut = event.ctrlKey || event.metaKey ? event.key === "k" : event.key === "/" && !isTyping;
      if (isShortcut && input.offsetParent) {
        event.preventDefault();
        input.focus();
      }
    });
  }

  function closeOnOutsideInput(menu) {
    addEventListener("click", (event) => (menu.open &&= menu.contains(event.target)));
    addEventListener("keydown", (event) => (menu.open &&= event.key !== "Escape"));
  }

  addEventListener("DOMContentLoaded", () => {
    const enhancements = {
      ".scheme-button": enableSchemeButton,
      "figure.code:not([data-exit])": addCopyButton,
      ".sidebar": revealCurrentLink,
      ".tab-panel": revealLinkTarget,
      ".outline": trackCurrentHeading,
      ".search-box input": enableSearchShortcut,
      ".language-menu": closeOnOutsideInput,
    };
    for (const [selector, enhance] of Object.entries(enhancements)) document.querySelectorAll(selector).forEach(enhance);
  });
}

// The admin token. It is kept for this tab only, and sent only as a header.

function askForToken() {
  if (document.getElementById("sign-in")) return;
  const expired = Boolean(stored("sessionStorage", tokenKey));
  store("sessionStorage", tokenKey, "");
  serverWatch?.close();
  closeView();
  onhashchange = currentView = serverStatus = null;
  showNavigation(null);
  showServer();
  patch(shell.fleet);

  const input = h("input", { id: "token", type: "password", required: true, autocomplete: "current-password", "aria-describedby": "refusal" });
  const refusal = h("div", { id: "refusal", role: "alert" }, expired && notice("doubt", "The server no longer takes the token that you gave."));
  /** @param {SubmitEvent} event */
  const submit = async (event) => {
    event.preventDefault();
    const token = input.value.trim();
    try {
      await api("status", { token });
    } catch (error) {
      patch(refusal, notice("bad", error instanceof ApiError && error.status !== 401 ? error.message : "That is not this server's token."));
      input.select();
      return;
    }
    store("sessionStorage", tokenKey, token);
    shell.main.replaceChildren();
    startDashboard();
  };
  document.title = "Sign in · streamgauge";
  shell.main.ariaBusy = null;
  shell.main.replaceChildren(h("form", { id: "sign-in", class: "card", onsubmit: submit },
    h("h1", null, "Sign in"),
    h("p", { class: "muted" }, prose("This server wants the token that it was started with, as `--admin-token`. Only this tab keeps it.")),
    h("label", { class: "field" }, h("span", null, "Admin token"), input),
    refusal,
    h("button", { class: "button primary" }, "Sign in")));
  input.focus();
}

function signOut() {
  store("sessionStorage", tokenKey, "");
  askForToken();
}

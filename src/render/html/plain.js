// The page of a plain-text report, which is shown as in a terminal.
byId("text").textContent = document.querySelector("#plain pre").textContent;
reveal("Ripstop report");

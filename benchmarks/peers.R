# One peer's CPU time per converged start, without standard errors, as JSON.
#   Rscript peers.R flexmix|clmm|glmer FILE STARTS
args <- commandArgs(TRUE)
frame <- read.csv(args[2])
ACCURACY <- 0.02 # of gmmenum's log-likelihoods

as_visits <- function(wide) {
  times <- as.vector(scale(seq_len(ncol(wide))))
  data.frame(id = factor(rep(seq_len(nrow(wide)), ncol(wide))), t = rep(times, each = nrow(wide)), y = unlist(wide))
}

timed <- function(fit) {
  seconds <- system.time(loglik <- fit())
  c(seconds = sum(seconds[1:2]), loglik = loglik)
}

# The run with the fewest quadrature nodes that comes as close to the exact log-likelihood as gmmenum does.
accurate_run <- function(fit) {
  exact <- fit(25)
  for (nodes in c(1, 3, 5, 7, 10, 15, 25)) {
    run <- timed(function() fit(nodes))
    if (abs(run["loglik"] - exact) < ACCURACY) break
  }
  cbind(run)
}

suppressMessages(library(switch(args[1], flexmix = "flexmix", clmm = "ordinal", glmer = "lme4"), character.only = TRUE))
set.seed(1)
if (args[1] != "clmm") visits <- as_visits(frame)
runs <- switch(args[1],
  flexmix = replicate(as.integer(args[3]), timed(function() {
    flexmix(y ~ t + I(t^2) + I(t^3) | id, visits,
      k = 3, model = FLXMRglm(family = "poisson"), control = list(minprior = 0, iter.max = 1000)
    )@logLik
  })),
  clmm = accurate_run(function(nodes) {
    clmm(ordered(imps79o) ~ SqrtWeek + (1 | id), data = transform(frame, id = factor(id)), nAGQ = nodes, Hess = FALSE)$logLik
  }),
  glmer = accurate_run(function(nodes) {
    fit <- glmer(y ~ t + I(t^2) + (1 | id), visits, poisson, nAGQ = nodes, control = glmerControl(calc.derivs = FALSE))
    # With more than one node, lme4 counts from the saturated model.
    as.numeric(logLik(fit)) + (nodes > 1) * sum(dpois(visits$y, visits$y, log = TRUE))
  })
)
cat(sprintf('{"cpu_seconds_per_start": %f, "loglik": %f}\n', mean(runs["seconds", ]), max(runs["loglik", ])))

/*
 * What the fault tests share. They are quick, and long with CALLWARDEN_SOAK=1. So they have no timeout of
 * their own, though each single wait has one.
 */
#pragma once

#include "tests/support/checks.h"
#include "tests/support/dice.h"

/* One size or the other. */
long quick_or_soak(long quick, long soak);

/* For a broker that is not running: its next start finds no store. */
void store_remove(const Daemon *daemon);

/* These operations of a simulated broker's disk will fail, counting from 1 for the next. */
void disk_fail(Daemon *daemon, long first, long count, int error);
void disk_heal(Daemon *daemon);
#define UNTIL_HEALED (1L << 40)

/*
 * For a broker that has been killed, on a machine that keeps what is synced. Without dice, all that was not
 * synced is lost; with them, each block of it is lost or not.
 */
void power_cut(const Daemon *daemon, Dice *dice);

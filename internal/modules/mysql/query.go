package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"brine/internal/call"
	"brine/internal/host/safefile"
	"brine/internal/lang/bind"
	"brine/internal/lang/value"
	"brine/internal/modules/fetch"
)

// Query runs SQL, and returns `columns` and `results`, or else `rows affected`.
type Query struct {
	// Database is the database to use.
	Database string `salt:"database,required"`
	// Query is the SQL.
	Query string `salt:"query,required"`
	Connection
}

// Run implements call.Function.
func (a Query) Run(ctx context.Context, env *call.Env) (value.Value, error) {
	return a.result(ctx, env)
}

func (a Query) result(ctx context.Context, env *call.Env) (*value.Dict, error) {
	a.Schema = a.Database
	started := time.Now()
	script := strings.TrimPrefix(a.Query, "\uFEFF")
	// A script that chose a delimiter of its own may not have gone back to the usual one.
	if strings.Contains(strings.ToLower(script), "delimiter ") {
		script += "\nDELIMITER ;"
	}
	text, err := a.run(ctx, env, script+"\n;\nSELECT ROW_COUNT();\n", "--column-names")
	rows := parseRows(text)
	if err != nil || len(rows) < 2 {
		return nil, errors.Join(errors.New("the query failed"), err)
	}
	seconds := time.Since(started).Seconds()
	result := value.DictOf("query time", value.DictOf("human", fmt.Sprintf("%.1fms", seconds*1000), "raw", fmt.Sprintf("%.5f", seconds)))
	affected, _ := strconv.Atoi(rows[len(rows)-1][0])
	rows = rows[:len(rows)-2]
	if len(rows) == 0 {
		if affected >= 0 {
			result.Set("rows affected", affected)
			return result, nil
		}
		rows = [][]string{nil}
	}
	results := value.NewList()
	for _, row := range rows[1:] {
		cells := value.NewList()
		for _, cell := range row {
			if cell == "NULL" {
				cells.Append(nil)
			} else {
				cells.Append(cell)
			}
		}
		results.Append(cells)
	}
	result.Update(value.DictOf("rows returned", len(rows)-1, "columns", value.ListOf(rows[0]), "results", results))
	return result, nil
}

// QueryState says where a query runs, and where its result goes.
type QueryState struct {
	// Name only names the state.
	Name string `salt:"name,required"`
	// Database is the database to use.
	Database string `salt:"database,required"`
	// Output is a file for the result, or `grain`.
	Output string `salt:"output"`
	// Grain is the grain for the result.
	Grain string `salt:"grain"`
	// Key is a key within that grain.
	Key string `salt:"key"`
	// Overwrite, if False, runs the query only while its output does not exist.
	Overwrite bool `salt:"overwrite" default:"true"`
	// CheckDatabase, if False, runs the query without looking for the database first.
	CheckDatabase bool `salt:"check_db_exists" default:"true"`
	// ClientFlags may hold `multi_statements` and `multi_results`, which are always on.
	ClientFlags []string `salt:"client_flags"`
	Connection
}

func (a QueryState) plan(ctx context.Context, env *call.Env, read func(context.Context) (string, error)) (call.Plan, error) {
	if i := slices.IndexFunc(a.ClientFlags, func(flag string) bool { return !strings.HasPrefix(strings.ToLower(flag), "multi_") }); i >= 0 {
		return call.Plan{}, fmt.Errorf("the client flag %s %w", a.ClientFlags[i], bind.ErrUnsupported)
	}
	grain := strings.TrimSuffix(a.Grain+":"+a.Key, ":")
	would, change := "not storing result", "Executed"
	switch _, hasGrain := value.Traverse(env.Grains(), grain, ":"); {
	case a.Output == "grain" && a.Grain == "":
		return call.Plan{}, errors.New("`output: grain` needs the argument grain")
	case a.Output == "grain" && hasGrain && !a.Overwrite:
		return call.Unchanged("No execution needed. Grain " + grain + " already set")
	case a.Output == "grain":
		would, change = "storing result in grain: "+grain, "Executed. Output into grain: "+grain
	case a.Output != "" && !a.Overwrite && safefile.Stat(a.Output).Exists():
		return call.Unchanged("No execution needed. File " + a.Output + " already set")
	case a.Output != "":
		would, change = "storing result in file: "+a.Output, "Executed. Output into "+a.Output
	}
	if a.CheckDatabase {
		if found, err := a.findDatabase(ctx, env, a.Database); err != nil {
			return call.CannotLook(err)
		} else if found == nil {
			return call.Blocked(fmt.Errorf("the database %s is not present", a.Database))
		}
	}
	return call.Plan{
		Comment: "Query would execute, " + would,
		Changes: value.DictOf("query", change),
		Apply: func(ctx context.Context) (call.Report, error) {
			query, err := read(ctx)
			if err != nil {
				return call.Report{}, err
			}
			result, err := Query{a.Database, query, a.Connection}.result(ctx, env)
			if err != nil {
				return call.Report{}, err
			}
			return call.Report{Comment: value.Repr(result), Changes: value.DictOf("query", change)}, a.store(ctx, env, grain, result)
		},
	}, nil
}

func (a QueryState) store(ctx context.Context, env *call.Env, grain string, result *value.Dict) error {
	var text strings.Builder
	records := value.NewList()
	for _, row := range value.OneOrMany(result.At("results")) {
		record, cells := &value.Dict{}, value.OneOrMany(row)
		for i, column := range value.OneOrMany(result.At("columns")) {
			if i < len(cells) {
				record.Set(column, cells[i])
				fmt.Fprintf(&text, "%s:%s\n", column, value.Str(cells[i]))
			}
		}
		records.Append(record)
	}
	if result.Has("results") {
		result.Set("results", records)
	} else {
		fmt.Fprintf(&text, "rows affected:%d\n", result.At("rows affected"))
	}
	switch a.Output {
	case "":
		return nil
	case "grain":
		_, err := env.Call(ctx, "grains.set", []value.Value{grain, result}, value.DictOf("force", true))
		return err
	}
	return safefile.ReplaceText(a.Output, text.String())
}

// QueryRun runs SQL, on every run unless `overwrite` is False.
type QueryRun struct {
	QueryState
	// Query is the SQL.
	Query string `salt:"query,required"`
}

// Plan implements call.State.
func (a QueryRun) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return a.plan(ctx, env, func(context.Context) (string, error) { return a.Query, nil })
}

// QueryRunFile runs a file of SQL, on every run unless `overwrite` is False.
type QueryRunFile struct {
	QueryState
	// File is a path or a salt:// address.
	File string `salt:"query_file,required"`
	// Saltenv is the environment of a salt:// address.
	Saltenv string `salt:"saltenv"`
}

// Plan implements call.State.
func (a QueryRunFile) Plan(ctx context.Context, env *call.Env) (call.Plan, error) {
	return a.plan(ctx, env, func(ctx context.Context) (string, error) {
		return fetch.Source{Address: a.File, Saltenv: a.Saltenv}.Render(ctx, env, "", nil)
	})
}
